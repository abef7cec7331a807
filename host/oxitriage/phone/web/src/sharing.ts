import { now } from "./calendar";
import { UserError } from "./errors";

/** Downloads a file, named by kind and time, with no personal data in the name. */
export function download(file: Blob, kind: string, ending: string) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  link.download = `oxitriage-${kind}-${now().slice(0, 19).replace("T", "-").replaceAll(":", "")}.${ending}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Opens the share sheet, or copies the text if the browser has none. */
export async function share(text: string, image?: Blob): Promise<"shared" | "copied"> {
  const files = image && [new File([image], "oxitriage.png", { type: image.type })];
  try {
    if (!navigator.share) return await navigator.clipboard.writeText(text).then(() => "copied");
    await navigator.share(files && navigator.canShare({ files }) ? { text, files } : { text });
  } catch (error) {
    const wasDismissed = (error as Error).name === "AbortError";
    if (!wasDismissed) throw new UserError("trouble.not_shared");
  }
  return "shared";
}
