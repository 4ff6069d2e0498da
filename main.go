// Command terraform-provider-payhook is the Payhook provider for Terraform and OpenTofu.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"runtime/debug"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"terraform-provider-payhook/internal/provider"
)

// address is where the provider is published. The linker may set it.
var address = "terraform.local/payhook/payhook"

func main() {
	debugging := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()
	economize()

	err := providerserver.Serve(context.Background(), provider.New, providerserver.ServeOpts{Address: address, Debug: *debugging})
	if err != nil {
		log.Fatal(err)
	}
}

// economize spares large plans the SDK's trace logs, which it formats even when
// nobody reads them, and most garbage collection. The user's own settings win.
func economize() {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	sdkLogs := []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"}
	if !isSet("TF_LOG") && !isSet("TF_LOG_PROVIDER") && !slices.ContainsFunc(sdkLogs, isSet) {
		for _, name := range sdkLogs {
			_ = os.Setenv(name, "off") // a failure only leaves them on
		}
	}
	if !isSet("GOGC") {
		debug.SetGCPercent(400)
	}
}
