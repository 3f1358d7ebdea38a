version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [agenticmail]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usetesting

  exclusions:
    presets: [common-false-positives, std-error-handling]
    rules:
      # What a top-level package exports is public, and must be documented.
      - path: (^|/)internal/
        linters: [revive]
        text: "^exported: exported .* should have comment"
      - path: _test\.go$
        linters: [bodyclose, forbidigo, unparam]
      - path: (^|/)internal/(store|work)/
        linters: [forbidigo]
      - linters: [revive]
        text: "^unused-parameter:"

  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
    usetesting:
      # A unix socket's path must be shorter than those that t.TempDir makes.
      os-mkdir-temp: false

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^store\.Tx\.(MoveRequest|MoveDelivery|AddRequest|AddDelivery|StartTurn|EndTurn|EndLease|Merge|SetReply|AddBlock|MoveBlock|DeleteDraftBlock|MakeAnswer)$
          msg: &work only internal/work changes the state of requests, wakes, turns and decisions
        - pattern: ^store\.Tx\.(AddSkipped|Unmerge|DirectRequest|ClearCommand|SetBegunBy|SetTurnRequest|MarkAnswered|AddDecision|CloseDecision)$
          msg: *work

    # Imports run one way, as in the table of docs/architecture.md. Each below-X
    # rule lists the packages that come after X there.
    depguard:
      rules:
        email:
          files: ["**/internal/email/**", "!$test"]
          deny:
            - {pkg: agenticmail/, desc: email imports nothing of ours}
        below-hosts:
          files: ["**/internal/{home,sys,text,version}/**", "**/internal/setup/{jsonedit,tomledit}/**", "!$test"]
          list-mode: lax
          allow: [agenticmail/internal/sys/, agenticmail/internal/text/]
          deny:
            - {pkg: agenticmail/, desc: &upward "imports run one way: see docs/architecture.md"}
        below-config:
          files: [&public "**/{hosts,personas,mailhook}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/config, desc: *upward}
            - {pkg: agenticmail/internal/picture, desc: *upward}
            - {pkg: agenticmail/internal/schema, desc: *upward}
            - {pkg: agenticmail/internal/score, desc: *upward}
        below-workspace:
          files: [*public, "**/internal/{config,picture,schema,score}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/workspace, desc: *upward}
            - {pkg: agenticmail/internal/sandbox, desc: *upward}
        below-store:
          files:
            - *public
            - &base "**/internal/{config,home,picture,sandbox,schema,score,sys,text,version,workspace}/**"
            - "!$test"
          deny:
            - {pkg: agenticmail/internal/store, desc: *upward}
        below-work:
          files: [*public, *base, "**/internal/store/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/work$, desc: *upward}
        below-post:
          files: [*public, *base, "**/internal/{store,work}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/post, desc: *upward}
        below-settle:
          files: [*public, *base, "**/internal/{store,work,post}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/settle, desc: *upward}
            - {pkg: agenticmail/internal/auth, desc: *upward}
        below-flow:
          files: [*public, *base, &core "**/internal/{store,work,post,settle,auth}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/flow, desc: *upward}
        below-dispatcher:
          files: [*public, *base, *core, "**/internal/flow/**", "!$test"]
          deny:
            - {pkg: agenticmail/dispatcher, desc: *upward}
        below-mailbox:
          files: [*public, *base, *core, &running "**/{dispatcher,internal/flow}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/door/mailbox, desc: *upward}
        below-admin:
          files: [*public, *base, *core, *running, "**/internal/door/mailbox/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/admin, desc: *upward}
        below-ops:
          files: [*public, *base, *core, *running, "**/internal/{admin,door/mailbox}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/ops, desc: *upward}
            - {pkg: agenticmail/internal/setup/install, desc: *upward}
            - {pkg: agenticmail/internal/setup/service, desc: *upward}
        below-doors:
          files: [*public, *base, *core, *running, "**/internal/{admin,ops,setup}/**", "!$test"]
          list-mode: lax
          # admin tests a mailbox's settings by signing in.
          allow: [agenticmail/internal/door/mailbox]
          deny:
            - {pkg: agenticmail/internal/door, desc: *upward}
        below-daemon:
          files: ["!**/cmd/**", "!**/internal/{cli,testkit}/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/daemon, desc: *upward}
            - {pkg: agenticmail/internal/cli$, desc: *upward}
        host-names:
          files: ["!**/cmd/**", "!**/hosts/codex/**", "!**/hosts/claude/**", "!**/hosts/acp/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: agenticmail/hosts/codex, desc: only the wiring in cmd names a host}
            - {pkg: agenticmail/hosts/acp, desc: only the wiring in cmd names a host}
            - {pkg: agenticmail/hosts/claude, desc: only the wiring in cmd names a host}
        testkit:
          files: ["!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: agenticmail/internal/testkit, desc: test support stays out of the shipped binaries}
        sql:
          files: ["!**/internal/store/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - {pkg: database/sql, desc: &sql all SQL is in internal/store}
            - {pkg: github.com/jackc/pgx, desc: *sql}
            - {pkg: modernc.org/sqlite, desc: *sql}
        hook:
          files: ["**/cmd/agenticmail-mail-hook/**", "**/mailhook/**", "!$test"]
          list-mode: strict
          # The hook runs on every prompt, so it links nothing that is slow to start.
          allow:
            - $gostd
            - agenticmail/internal/home
            - agenticmail/internal/text/term
            - agenticmail/internal/text/textfile
            - agenticmail/internal/version
            - agenticmail/mailhook
            - golang.org/x/sys
