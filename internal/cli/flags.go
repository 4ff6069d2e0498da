package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// flagsFromEnvironment gives each flag that was not typed the value of its PAYHOOK_* variable.
func flagsFromEnvironment(cmd *cobra.Command, _ []string) (err error) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := "PAYHOOK_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := strings.TrimSpace(os.Getenv(name)); value != "" && !f.Changed && err == nil {
			if err = f.Value.Set(value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return err
}

// durationFlag takes what Terraform's attributes take, "1d" too.
type durationFlag time.Duration

func (d *durationFlag) Set(text string) error {
	return (*api.Duration)(d).UnmarshalText([]byte(text))
}

func (d *durationFlag) String() string { return api.Duration(*d).String() }
func (*durationFlag) Type() string     { return "duration" }

// timeFlag is a moment: a time ago, a date or a timestamp.
type timeFlag time.Time

// timeLayouts are tried in order. Without a zone a time is UTC, as the tables print it.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

func (t *timeFlag) Set(text string) error {
	clean := strings.ToUpper(strings.TrimSpace(text))
	stamp := strings.Replace(strings.TrimSpace(strings.TrimSuffix(clean, "UTC")), " ", "T", 1)
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, stamp); err == nil {
			*t = timeFlag(at)
			return nil
		}
	}
	ago, err := api.ParseDuration(strings.TrimSuffix(strings.TrimSpace(text), "ago"))
	if err != nil && clean != "NOW" {
		return errors.New(`it is not a time: write how long ago ("2h", "3d"), a date ("2027-01-31") or a timestamp ("2027-01-31T09:00:00+07:00")`)
	}
	*t = timeFlag(time.Now().Add(-ago.Std()))
	return nil
}

func (t *timeFlag) String() string {
	if time.Time(*t).IsZero() {
		return ""
	}
	return time.Time(*t).Format(time.RFC3339)
}

func (*timeFlag) Type() string { return "time" }

// platformFlag is a platform by its name.
type platformFlag struct{ rules *platform.Platform }

func (p *platformFlag) Set(text string) (err error) {
	p.rules, err = platform.ByName(text)
	return err
}

func (p *platformFlag) String() string {
	if p.rules == nil {
		return ""
	}
	return p.rules.Name
}

func (*platformFlag) Type() string { return "name" }

func (p *platformFlag) addTo(cmd *cobra.Command, usage string) {
	cmd.Flags().Var(p, "platform", usage+": "+strings.Join(platform.Names(), " or "))
	completeFrom(cmd, "platform", platform.Names())
}

// completeFrom offers fixed values for a flag.
func completeFrom[S ~string](cmd *cobra.Command, flag string, values []S) {
	var offers []string
	for _, value := range values {
		offers = append(offers, string(value))
	}
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(offers, cobra.ShellCompDirectiveNoFileComp)))
}

// countFlag is a number that is not negative.
type countFlag int

func (c *countFlag) Set(text string) error {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		return errors.New("write a whole number, 0 or more")
	}
	*c = countFlag(n)
	return nil
}

func (c *countFlag) String() string { return strconv.Itoa(int(*c)) }
func (*countFlag) Type() string     { return "number" }

func limitFlag(cmd *cobra.Command) *int {
	limit := 30
	cmd.Flags().VarP((*countFlag)(&limit), "limit", "n", "show at most this many; 0 shows all")
	return &limit
}

// pageFor is the page size that reads limit items, and one more, in the fewest requests.
func pageFor(limit int) api.Paging {
	if limit == 0 {
		return api.Paging{Limit: api.MaxPageSize}
	}
	return api.Paging{Limit: min(limit, api.MaxPageSize-1) + 1}
}
