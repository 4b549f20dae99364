// What is wrong with the page in `frame`, as the browser has laid it out.
function measure(frame) {
  const page = frame.contentDocument, view = frame.contentWindow, root = page.documentElement;
  const box = node => node.getBoundingClientRect();
  const within = (a, b) => a.left >= b.left - 1 && a.right <= b.right + 1;
  const faults = {overflowing: [], broken: [], clipped: [], tiny: []};

  const range = page.createRange(), texts = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.data.trim() || text.parentElement.closest("svg")) continue;
    const holder = box(text.parentElement.closest("td, th, li, p, h1, h2, h3, footer"));
    // Words and numbers. Chinese may break between any two characters.
    for (const word of text.data.matchAll(/[A-Za-z0-9]+(?:[.,][0-9]+)*%?|[\u4e00-\u9fff]/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      const pieces = [...range.getClientRects()].filter(piece => piece.width);
      if (pieces.length > 1) faults.broken.push(word[0]);
      if (pieces.some(piece => !within(piece, holder) || piece.right > root.clientWidth)) {
        faults.overflowing.push(word[0]);
      }
    }
  }
  for (const node of page.querySelectorAll("html, body *:not(svg, svg *)")) {
    const hides = node === root || view.getComputedStyle(node).overflowX !== "visible";
    if (hides && node.scrollWidth > node.clientWidth) faults.clipped.push(node.tagName);
  }
  for (const text of page.querySelectorAll("svg text")) {
    const own = box(text), figure = box(text.ownerSVGElement);
    if (!within(own, figure) || own.top < figure.top - 1 || own.bottom > figure.bottom + 1) {
      faults.clipped.push(text.textContent);
    }
    const size = parseFloat(view.getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    if (size && size < 7) faults.tiny.push(text.textContent);
  }
  const found = Object.entries(faults).filter(([, words]) => words.length);
  return {
    faults: Object.fromEntries(found.map(([kind, words]) => [kind, [...new Set(words)].slice(0, 9)])),
    cells: [...page.querySelectorAll(".profile tbody td")].filter(cell => box(cell).width).length,
    segmentsEnd: box(page.querySelector("#segments table")).bottom,
    injected: page.querySelectorAll("#typed, img").length,
  };
}

onload = () => {
  const results = JSON.stringify([...document.querySelectorAll("iframe")].map(measure));
  document.title = encodeURIComponent(results);
};
