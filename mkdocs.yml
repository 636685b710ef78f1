# Zensical builds the site from the pages that docs/site_pages.py writes.
site_name: NavArena Gym
docs_dir: build/pages
site_dir: build/site
strict: true
use_directory_urls: false  # So that the built site also opens from a folder, with no server.
extra: {polyfills: [iframe-worker.js]}

theme:
  variant: classic
  font: false
  features: [content.code.copy, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme)", toggle: {icon: material/brightness-auto, name: Light}}
    - {media: "(prefers-color-scheme: light)", scheme: default, toggle: {icon: material/brightness-7, name: Dark}}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, toggle: {icon: material/brightness-4, name: As the system}}
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials: [tutorials/evaluate.md, tutorials/train.md, tutorials/language-model.md, tutorials/own-scene-and-task.md, tutorials/scan-to-robot.md]
  - Getting the data: [data.md, own-scenes.md, splits.md, houses.md, composed-scenes.md, semantics.md]
  - Environments:
      - environments.md
      - environments/arguments.md
      - Each id:
          - environments/R2R-CE.md
          - environments/RxR-CE.md
          - environments/VLN-v1.md
          - environments/VLN.md
          - environments/PointNav.md
          - environments/ObjectNav.md
          - environments/OVON.md
          - environments/GOAT.md
          - environments/ImageNav.md
          - environments/InstanceImageNav.md
          - environments/Splat.md
      - observing.md
      - vector.md
      - noise.md
      - robots.md
      - states.md
      - server.md
  - Training: [training.md, policies.md, demonstrations.md, networks.md, waypoints.md, recipes.md, published-checkpoints.md, libraries.md]
  - The benchmark: [evaluation.md, agents.md, language-models.md, frontier.md, remote-policies.md, results.md, metrics.md]
  - Gaussian splats: [splats.md, forge.md, generator.md]
  - Extending: [tasks.md, extending.md, metric-packs.md]
  - Coming from Habitat: [drop-in.md, from-habitat.md, habitat.md]
  - Parity and performance: [parity.md, speed.md, gpu.md]
  - What you can rely on: [guarantees.md, limits.md]
  - Architecture: [architecture.md, navmeshes.md, mesh-files.md, rendering.md, splat-rendering.md]
  - Reference:
      - reference/environments.md
      - reference/navarena_gym.md
      - reference/navarena_gym.wrappers.md
      - reference/navarena_gym.benchmark.md
      - reference/navarena_gym.metrics.md
      - reference/navarena_gym.sb3.md
      - reference/navarena_gym.server.md
      - reference/navarena_gym.forge.md
      - reference/navarena_gym.generate.md
      - reference/navarena_gym.compat.md
      - reference/navarena_agents.md
