# The provider's source address. Whoever publishes it to a registry sets their own.
ADDRESS ?= terraform.local/payhook/payhook
VERSION ?= 0.1.0

# Where "make install" puts the command and the provider.
BINDIR     ?= $(or $(shell go env GOBIN),$(shell go env GOPATH)/bin)
PLUGIN_DIR ?= $(HOME)/.terraform.d/plugins

# What "make test" gives to "go test". NO_SKIPS=1 makes a skipped test a failure.
TESTS ?= ./...

export CGO_ENABLED ?= 0
export CHECKPOINT_DISABLE := 1
# The linter caches findings by absolute path, so checkouts must not share a cache.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

PLATFORM = $(shell go env GOOS)_$(shell go env GOARCH)
LDFLAGS  = -X terraform-provider-payhook/internal/api.Release=$(VERSION) -X main.address=$(ADDRESS)
ENSURE   = go run ./internal/tools/ensure
GO_TEST  = go run ./internal/tools/testreport $(if $(NO_SKIPS),-no-skips) -- -count=1 -timeout=40m

.PHONY: help build install demo test lint generate bench dist test-dist test-pulumi

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the provider and the payhook command into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ . ./internal/cmd/payhook

install: build ## Install the command, and the provider where Terraform and OpenTofu find it
	mkdir -p "$(BINDIR)" "$(PLUGIN_DIR)/$(ADDRESS)/$(VERSION)/$(PLATFORM)"
	install bin/payhook "$(BINDIR)/payhook"
	install bin/terraform-provider-payhook "$(PLUGIN_DIR)/$(ADDRESS)/$(VERSION)/$(PLATFORM)/terraform-provider-payhook_v$(VERSION)"

demo: ## Lose and recover payment webhooks with real Terraform, on this machine alone
	@$(ENSURE) cli >/dev/null
	@go run ./internal/demo

test: ## Run the tests, or some: make test TESTS='./internal/provider -run Resend'
	@cli=$$($(ENSURE) cli) && echo "Testing with $$cli"
	@$(GO_TEST) $(TESTS)

lint: ## Run go vet and golangci-lint, and check the format of the examples
	go vet -tags dist,pulumi ./...
	lint=$$($(ENSURE) golangci-lint) && "$$lint" run
	cli=$$($(ENSURE) cli) && "$$cli" fmt -check -diff -recursive examples

generate: ## Generate the provider's docs from its schemas, templates/ and examples/
	go -C internal/tools/docs build -o "$(CURDIR)/.tools/bin/" tool
	terraform=$$($(ENSURE) terraform) && PATH="$$(dirname "$$terraform"):$$PATH" \
		.tools/bin/tfplugindocs generate --provider-name payhook --rendered-provider-name Payhook

bench: ## Measure the real programs against their baselines; ARGS=-h lists the options
	@$(ENSURE) cli >/dev/null
	@restapi=$${PAYHOOK_BENCH_RESTAPI:-$$($(ENSURE) restapi)} && \
		PAYHOOK_BENCH_RESTAPI="$$restapi" go run ./internal/bench $(ARGS)

dist: ## Build release archives into dist/, or some: make dist TARGETS=linux_amd64,darwin_arm64
	goreleaser=$$($(ENSURE) goreleaser) && \
		sed -e '$(if $(TARGETS),s/&targets .*/\&targets [$(TARGETS)]/)' .goreleaser.yml | \
		ADDRESS=$(ADDRESS) VERSION=$(VERSION) "$$goreleaser" release --config - --snapshot --clean --skip=sign

test-dist: dist ## Install from an archive and from a clone, outside the checkout, and apply
	@$(ENSURE) cli >/dev/null
	@$(GO_TEST) -tags dist ./internal/release

PULUMI_VERSION = $(shell go -C internal/tools/pulumi list -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)

test-pulumi: ## Build Pulumi from source (slow), and run examples/pulumi with it
	go -C internal/tools/pulumi build -o "$(CURDIR)/.tools/pulumi/" \
		-ldflags '-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)' tool
	go -C internal/tools/pulumi-plugins build -o "$(CURDIR)/.tools/pulumi/" tool
	@$(GO_TEST) -tags pulumi -run Pulumi ./internal/docstest
