# `docker compose up dashboard`, then open http://localhost:8501
services:
  dashboard:
    build:
      context: .
      dockerfile: dashboard/Dockerfile
    ports:
      # There is no login, so only this machine may connect.
      - "127.0.0.1:8501:8501"
    volumes:
      - ./data/runs:/app/data/runs:ro
    # Set REGRESS_REPO to read a data branch instead of the folder.
    environment:
      - REGRESS_REPO
      - REGRESS_DATA_BRANCH
      - GITHUB_TOKEN
      - GITHUB_SERVER_URL
