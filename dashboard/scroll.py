"""Keeping the reader's place on a page.

Streamlit scrolls an element inside the page and fills it in late, so the browser cannot do this.
"""

import streamlit as st

# It holds no stored text, and is the only script that the app adds.
_SCRIPT = """<script>
(() => {
  if (window.regressKeepsPlace) return;
  window.regressKeepsPlace = true;
  const main = () => document.querySelector('[data-testid="stMain"]');
  const isDrawn = () => document.querySelector('[data-test-script-state="notRunning"]');
  const key = () => {
    const query = new URLSearchParams(location.search);
    query.sort();
    return `place:${location.pathname}?${query}`;
  };

  // Charts change the page's height after it is drawn, so the place is held for a while.
  let timer;
  const stop = () => clearInterval(timer);
  const restore = () => {
    const section = location.hash.slice(1), top = sessionStorage.getItem(key());
    let ticks = 15;
    stop();
    timer = setInterval(() => {
      if (top !== null) main()?.scrollTo(0, Number(top));
      else if (section) document.getElementById(section)?.scrollIntoView();
      if (isDrawn() && !--ticks) stop();
    }, 100);
  };
  for (const name of ["wheel", "touchstart", "keydown", "pointerdown"]) {
    addEventListener(name, stop, {capture: true, passive: true});
  }
  addEventListener("popstate", restore);
  restore();

  const remember = () => sessionStorage.setItem(key(), main()?.scrollTop ?? 0);
  addEventListener("pagehide", remember);
  addEventListener("click", ({target}) => {
    remember();
    // The buttons are below their list, and the next page is read from its top.
    const pager = target.closest("button") && target.closest('[class*="st-key-control-"]');
    const list = pager?.previousElementSibling?.querySelector(".paged");
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  }, true);
})();
</script>"""


def keep_place() -> None:
    """Returns to where the reader was at an address, and shows each page of a list from its top."""
    st.html(_SCRIPT, unsafe_allow_javascript=True)
