// Joins each timeline to its video.
for (const section of document.querySelectorAll("section")) {
  const [video, seconds] = [section.querySelector("video"), Number(section.dataset.seconds)];
  const warn = () => (section.querySelector(".warning").hidden = !video.error);
  warn();
  video.addEventListener("error", warn);
  video.addEventListener("timeupdate", () => section.style.setProperty("--now", `${(100 * video.currentTime) / seconds}%`));
  section.addEventListener("click", ({ target, offsetX }) => {
    if (!target.matches("[data-start], .lane")) return;
    video.currentTime = target.dataset.start ?? (seconds * offsetX) / target.clientWidth;
    video.play().catch(warn);
  });
}
