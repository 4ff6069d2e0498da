package cli

import (
	"github.com/spf13/cobra"

	"terraform-provider-payhook/internal/platform"
)

type urlVerdict struct {
	Platform string   `json:"platform"`
	OK       bool     `json:"ok"`
	Problems []string `json:"problems"`
}

func checkURLCommand() *cobra.Command {
	var only platformFlag
	cmd := &cobra.Command{
		Use: "check-url URL", Short: "Check a URL against the platforms' rules, offline",
		Example: "  payhook check-url https://pay.example.com:8080/hooks\n  payhook check-url --platform bitsby https://pay.example.com:8080/hooks",
		Args:    takes(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			var verdicts []urlVerdict
			good := true
			for _, p := range platform.All() {
				if only.rules == nil || only.rules == p {
					problems := append([]string{}, p.URLProblems(args[0])...)
					verdicts, good = append(verdicts, urlVerdict{p.Name, len(problems) == 0, problems}), good && len(problems) == 0
				}
			}
			out := newPrinter(cmd)
			return offUnless(good, out.show(verdicts, func() {
				var fields []string
				for _, v := range verdicts {
					fields = append(fields, v.Platform, onlyIf(v.OK, "ok"))
					for _, problem := range v.Problems {
						fields = append(fields, v.Platform, problem)
					}
				}
				out.fields(fields...)
			}))
		},
	}
	only.addTo(cmd, "check for this platform alone")
	jsonFlag(cmd)
	return cmd
}
