const PIECE = 2 * 2 ** 20;
const MOST = 1000 * 2 ** 20;

export default {
  render({ model, el }) {
    el.innerHTML = '<label class="tansig-upload"><span></span><input type="file"></label> <span role="status"></span>';
    const [label, status] = el.querySelectorAll("span");
    const input = el.querySelector("input");
    label.textContent = model.get("label");

    // Each piece waits for the kernel's answer. Choosing another file ends the one that is on its way.
    let file = null;
    let sent = 0;
    async function sendPiece() {
      const own = file;
      const bytes = await own.slice(sent, sent + PIECE).arrayBuffer().catch(() => null);
      if (own !== file) return;
      if (!bytes) return finish(`${own.name} could not be read.`);
      model.send({ name: own.name, first: sent === 0, last: sent + PIECE >= own.size }, undefined, [bytes]);
      status.textContent = `Sending ${own.name}: ${Math.round((100 * sent) / (own.size || 1))}%`;
      sent += PIECE;
    }
    function finish(text) {
      [file, status.textContent] = [null, text];
    }
    model.on("msg:custom", ({ error }) => {
      if (file && (error || sent >= file.size)) finish(error ?? "");
      else if (file) sendPiece();
    });
    input.addEventListener("change", () => {
      [file, sent] = [input.files[0], 0];
      input.value = ""; // The same file can then be chosen again.
      if (file?.size > MOST) finish(`${file.name} is over 1,000 MB. Type its path instead.`);
      else if (file) sendPiece();
    });
  },
};
