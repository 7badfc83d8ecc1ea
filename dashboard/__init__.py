"""The dashboard. Only `app`, `controls` and `views` call Streamlit; the rest is plain Python."""
