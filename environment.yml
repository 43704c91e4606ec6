# The services and tools beside Rust. ./dev installs them into .dev/toolchain.
channels:
  - conda-forge
dependencies:
  - cargo-nextest
  - shellcheck
  - openssl
  - postgresql=18
  - rabbitmq-server=4.2.5
  # The browser tests.
  - firefox
  - geckodriver
  - gtk3
  - alsa-lib
  - dbus
  - xorg-libxtst
  - fonts-conda-ecosystem
  # The tests with real Celery, Dramatiq and Rascal clients.
  - python=3.13
  - pip
  - nodejs=26
  - ruff=0.16
  - biome=2.4
  # The checks of the dependencies and of the deployment files.
  - cargo-deny
  - docker-compose
  - prometheus
