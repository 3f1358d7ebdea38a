# Such as 1.2.0 on the tag v1.2.0, and 0.0.0-g1a2b3c4 before any tag.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null | sed -e 's/^v//' -e '/\./!s/^/0.0.0-g/')
LDFLAGS := -X agenticmail/internal/version.Version=$(VERSION)

# The packages that have code for macOS alone.
DARWIN = $(dir $(shell find cmd hosts internal -name '*_darwin.go'))

# ARGS goes to the program that run, demo, soak or bench starts, and to go test.
ARGS ?=

# HOSTS=latest has the tests run the newest host CLIs, which go in .tools/latest/.
export HOSTS ?= pinned

# Type check, linters and tests compile with the same flags, so that each package
# is compiled once. Debug tables, checks inside SQLite's translated C, and
# optimising Chromium's bindings would double the time. Only a package without
# generic code can do without race checks: the linker shares such code, and the
# detector then reports races that are none.
check lint test: export GOFLAGS += -race -ldflags=-s '-gcflags=all=-dwarf=false -d=checkptr=0' \
	'-gcflags=modernc.org/sqlite/lib=-dwarf=false -race=false' \
	'-gcflags=github.com/chromedp/...=-dwarf=false -N -l'

.PHONY: build run install check test test-tools lint docs demo soak trials races bench dist clean help

build: ## Build the binaries into bin/
	CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

run: build ## Serve on SQLite, with the pinned Codex if no host CLI is on PATH
	@scripts/run $(ARGS)

install: build ## Copy the binaries to PREFIX/bin, GOBIN or ~/.local/bin
	@scripts/install

check: ## Type-check and compile every package
	go build ./...

test: test-tools ## Run every test, with the race detector; HOSTS=latest uses the newest CLIs
	go test -vet=off -parallel 3 -timeout 20m ./... $(ARGS)

test-tools: ## Install the programs that the tests run
	@scripts/install-test-tools

lint: ## Run golangci-lint and go vet
	@scripts/install-tool golangci-lint
	.tools/bin/golangci-lint run ./...
	go vet ./...
	GOOS=darwin GOFLAGS="'-gcflags=all=-dwarf=false -N -l'" .tools/bin/golangci-lint run --tests=false $(DARWIN)

docs: ## Rewrite the generated parts of the manual
	go test ./cmd/agenticmail -run TheManualLists -update
	go test ./internal/door/api -update

demo: ## Show the loop on the real CLIs, against a scripted model
	@scripts/install-hosts codex claude
	@go run ./internal/testkit/cmd/demo $(ARGS)

soak: test-tools ## Kill daemons and turns at random, and check that no mail is lost
	go run ./internal/testkit/cmd/soak $(ARGS)

trials: test-tools ## Try Thunderbird, arm64 in qemu, PgBouncer, a standby's promotion and full disks
	@scripts/install-trial-tools
	go test ./e2e/trials -count=1 -v -timeout 30m -trials $(ARGS)

races: test-tools ## Race 100 replies against a turn's end, an interrupt and SIGKILL, on each real CLI
	go test ./e2e -timeout 60m -run TestRepliesThatRace -races 100 $(ARGS)

bench: test-tools ## Measure latency, throughput and memory
	go run ./internal/testkit/cmd/bench $(ARGS)

dist: ## Build archives for Linux and macOS, and .deb packages, into dist/
	@scripts/install-tool goreleaser
	VERSION='$(or $(VERSION),0.0.0)' .tools/bin/goreleaser release --snapshot --clean $(ARGS)

clean: ## Remove what was built
	rm -rf bin dist

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-11s %s\n", $$1, $$2 }' Makefile
