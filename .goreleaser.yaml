version: 2
project_name: agenticmail

before:
  hooks: [scripts/completions]

# make dist publishes nothing. It gives the version, since GoReleaser finds none
# in a repository without a remote.
snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &program
    id: agenticmail
    binary: agenticmail
    main: ./cmd/agenticmail
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X agenticmail/internal/version.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *program, id: codex, binary: agenticmail-codex, main: ./cmd/agenticmail-codex}
  - {<<: *program, id: claudecode, binary: agenticmail-claudecode, main: ./cmd/agenticmail-claudecode}
  - {<<: *program, id: mail-hook, binary: agenticmail-mail-hook, main: ./cmd/agenticmail-mail-hook}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: bin/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    description: |-
      Mail a Codex or Claude Code agent, and it does the work and writes back
      A daemon that holds mail for coding agents and runs a turn for each request.
    maintainer: The agenticmail maintainers
    license: MIT
    section: mail
    recommends: [bubblewrap, git, socat]
    contents:
      - {src: bin/completions/agenticmail.bash, dst: /usr/share/bash-completion/completions/agenticmail}
      - {src: bin/completions/agenticmail.zsh, dst: /usr/share/zsh/vendor-completions/_agenticmail}
      - {src: bin/completions/agenticmail.fish, dst: /usr/share/fish/vendor_completions.d/agenticmail.fish}
      - {src: LICENSE, dst: /usr/share/doc/agenticmail/copyright}
      - {src: README.md, dst: /usr/share/doc/agenticmail/README.md}
      - {src: docs, dst: /usr/share/doc/agenticmail/docs}
      - {src: deploy/systemd/agenticmail.service, dst: /usr/share/doc/agenticmail/agenticmail.service}

checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
