# The whole toolchain. ./dev installs it into .dev/toolchain.
channels:
  - conda-forge
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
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
  - nodejs=22
  - ruff=0.16
  # The checks of the dependencies and of the deployment files.
  - cargo-deny
  - docker-compose
  - prometheus
