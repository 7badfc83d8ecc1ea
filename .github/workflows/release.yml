# A version tag publishes the image and moves the major tag to a commit that pulls it.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
concurrency:
  group: release
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: python3 -m tools.release check "$GITHUB_REF_NAME"
      - if: ${{ !vars.IMAGE_REGISTRY }}
        run: |
          echo "::error::Set the variable IMAGE_REGISTRY to the host of GitHub's container registry."
          exit 1

  test:
    needs: check
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { architecture: amd64, runner: ubuntu-latest }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    permissions:
      contents: read
      packages: write # pushes the image
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build and publish for one architecture
        env:
          ARCHITECTURE: ${{ matrix.architecture }}
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: |
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$ARCHITECTURE"
          docker build --platform "linux/$ARCHITECTURE" --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker push "$image"

  image:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      packages: write # pushes the list of images
    outputs:
      reference: ${{ steps.publish.outputs.reference }}
    steps:
      - id: publish
        name: Publish both under one digest, from which each runner pulls its own
        shell: bash
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: |
          name="$REGISTRY/${GITHUB_REPOSITORY,,}"
          image="$name:$GITHUB_REF_NAME"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          digest=$(docker buildx imagetools inspect --format '{{json .Manifest}}' "$image" | jq -r .digest)
          echo "reference=$name@$digest" >> "$GITHUB_OUTPUT"

  tag:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # moves the major tag
    env:
      REFERENCE: ${{ needs.image.outputs.reference }}
    steps:
      # A new package is private, and a tag that pointed at it would break every user's job.
      - name: Check that anyone can pull the image
        run: docker pull "$REFERENCE"
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: true # the next step pushes
      - run: python3 -m tools.release point "$GITHUB_REF_NAME" "$REFERENCE"
