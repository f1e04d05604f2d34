name: Release the images
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]
permissions: {}
jobs:
  image:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build -t scorecard .
      - run: docker build -f tools.Dockerfile -t scorecard-tools .
      - name: The images run under any uid, and are the tagged version
        run: |
          for image in scorecard scorecard-tools; do
            test "$(docker run --rm --user 4321 --entrypoint sc "$image" --version)" = "sc ${GITHUB_REF_NAME#v}"
          done
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish each as X.Y.Z, X.Y and latest
        run: |
          version=${GITHUB_REF_NAME#v}
          for image in scorecard scorecard-tools; do
            for tag in "$version" "${version%.*}" latest; do
              name="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/$image:$tag"
              docker tag "$image" "$name"
              docker push "$name"
            done
          done
