"""Quick touches, sent through Chromium's own touch input."""

import time

DOUBLE_TAP_S = 0.135
CONTACT_S = 0.04


def point_on(control, across=0.5):
    control.evaluate("control => control.scrollIntoView({ block: 'nearest' })")
    box = control.bounding_box()
    return {"x": box["x"] + across * box["width"], "y": box["y"] + box["height"] / 2}


class Finger:
    def __init__(self, page):
        self.page = page
        self._devtools = page.context.new_cdp_session(page)

    def touch(self, *points, gap_s=DOUBLE_TAP_S, began_s=None):
        """Each touch carries its own time, so a busy machine cannot stretch the gaps.

        They begin now, unless `began_s` gives another time. Touches dated in the past need no waiting.
        """
        began_s = began_s or time.time()
        for number, point in enumerate(points):
            down_s = began_s + number * gap_s
            for kind, touching, at_s in [
                ("touchStart", [point], down_s),
                ("touchEnd", [], down_s + CONTACT_S),
            ]:
                time.sleep(max(0, at_s - time.time()))
                self._devtools.send(
                    "Input.dispatchTouchEvent", {"type": kind, "touchPoints": touching, "timestamp": at_s}
                )
            self.page.evaluate("window.hurried = true")
        self.page.evaluate("window.hurried = false")

    def double_tap(self, control, **timing):
        point = point_on(control)
        self.touch(point, point, **timing)
