"""A pack's preview for the command line. It names no child, since a script's output is often logged."""

from collections.abc import Iterator, Mapping

from oxitriage.hub.next_pack.preview import DAYS, Downgrade, Replay


def _child(downgrade: Downgrade, hub_url: str) -> str:
    visit = downgrade.visit
    change = "referred today, and no longer at once" if downgrade.is_still_referred else "no longer referred"
    return f"{'Died' if visit.died else 'Admitted'}, and {change}: {hub_url}/children/{visit.child_id}"


def lines(replays: Mapping[str, Replay | None], hub_url: str) -> Iterator[str]:
    for site, replay in replays.items():
        name = site or ("Workers with no site" if len(replays) > 1 else "The programme")
        if replay is None:
            yield f"{name}: no visits in the last {DAYS} days, so nothing to replay."
            continue
        yield f"{name}: {replay.visits:,} visits of the last {DAYS} days, replayed."
        width = max(len(count.label) for count in replay.counts)
        yield f"  {'Per 100 visits':{width}}     old     new"
        for label, old, new in replay.counts:
            yield f"  {label:{width}}{replay.per_100(old):>8}{replay.per_100(new):>8}"
        yield from (f"  {sentence}" for sentence in replay.cautions())
        yield from (f"  {_child(downgrade, hub_url)}" for downgrade in replay.downgrades)
        if replay.grave and not replay.downgrades:
            yield "  None of those children would lose a referral."
