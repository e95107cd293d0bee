// Paper cannot be unfolded, so a printed page has its text and answers open.
// The folds in an output, such as a prediction's options, print as the reader left them.
{
  let opened = [];
  addEventListener("beforeprint", () => {
    opened.push(...document.querySelectorAll("main details:not([open], .output details)"));
    for (const fold of opened) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of opened) fold.open = false;
    opened = [];
  });
}

// A picture that scrolls can also be seen whole, with smaller text. Our drawings are read
// label by label, so they open at full size. Any other picture, such as a plot, opens whole.
for (const picture of document.querySelectorAll(".picture")) {
  const button = Object.assign(document.createElement("button"), { className: "fit", textContent: "Fit to screen" });
  button.addEventListener("click", () => {
    button.textContent = picture.classList.toggle("whole") ? "Enlarge" : "Fit to screen";
  });
  picture.after(button);
  const image = picture.querySelector(".on-white, .plot");
  if (!image) continue;
  button.click();
  image.decode().then(() => { button.hidden = image.naturalWidth < 320; }, () => {}); // it fits any phone
}

// The list at the side marks the section that is being read.
{
  const links = [...document.querySelectorAll(".side a")];
  const headingOf = (link) => document.getElementById(decodeURIComponent(link.hash.slice(1)));
  const mark = () => {
    const current = links.findLast((link) => headingOf(link).getBoundingClientRect().top < innerHeight / 4);
    for (const link of links) link.ariaCurrent = link === current ? "location" : null;
  };
  addEventListener("scroll", mark, { passive: true });
}
