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
}


def main() -> None:
    # On the data branch nothing is installed: both packages lie in the folder above.
    if str(HERE.parent) not in sys.path:
        sys.path.insert(0, str(HERE.parent))
    from dashboard import controls

    st.set_page_config(page_icon=":material/monitoring:", layout="wide")
    pages = [
        st.Page(f"views/{name}.py", title=name.title(), icon=icon, default=name == "overview")
        for name, icon in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    st.html(HERE / "style.css")
    controls.frame(page.run)


main()
