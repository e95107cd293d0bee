# Publishes the browser edition, with the book in book/.
# First choose Settings > Pages > Source > GitHub Actions.
# It runs when you start it. To publish every push to main, set the variable PUBLISH_SITE to true.
name: pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    if: github.event_name == 'workflow_dispatch' || vars.PUBLISH_SITE == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: requirements*.txt
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ordersupport/site
          key: site-${{ hashFiles('ordersupport_classroom/site/pins.toml') }}
      - run: python start.py install site
      - run: .venv/bin/ordersupport site _site
      - run: .venv/bin/ordersupport book _site/book --browser-edition ../
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
