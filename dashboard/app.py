"""`streamlit run dashboard/app.py`."""

import sys
from pathlib import Path

import streamlit as st

HERE = Path(__file__).resolve().parent
PAGES = {
    "overview": ":material/dashboard:",
    "trends": ":material/show_chart:",
    "compare": ":material/compare_arrows:",
    "cases": ":material/grid_on:",
    "trials": ":material/balance:",
}
# For one of Streamlit's own icons in the tab, each visitor's browser would ask Google.
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<rect width="32" height="32" rx="7" fill="#0072B2"/>'
    '<path d="M6 13h7l4 9 4-12h5" fill="none" stroke="#fff" stroke-width="3" '
    'stroke-linecap="round" stroke-linejoin="round"/></svg>'
)


def main() -> None:
    # On the data branch nothing is installed: both packages lie in the folder above.
    if str(HERE.parent) not in sys.path:
        sys.path.insert(0, str(HERE.parent))
    from dashboard import scroll, shell
    from regress.report.text.tags import stylesheet

    st.set_page_config(page_icon=ICON, layout="wide")
    pages = {
        name: st.Page(f"views/{name}.py", title=name.title(), icon=icon)
        for name, icon in PAGES.items()
    }
    # Streamlit serves the default page only at the root, so the overview is there twice.
    root = st.Page(
        "views/overview.py", title="Overview", icon=PAGES["overview"], url_path="root", default=True
    )
    page = st.navigation([*pages.values(), root], position="hidden")
    name = page.url_path or "overview"
    st.html(HERE / "style.css")
    st.html(f"<style>{stylesheet()}</style>")
    shell.frame(name, pages | {name: page})
    scroll.keep_place()


main()
