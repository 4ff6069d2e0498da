package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
)

const helpWidth = 80

// finish gives cmd, and the commands under it, the manners that they all share.
func finish(cmd *cobra.Command) {
	cmd.Long = reflow(cmd.Long)
	if cmd.HasSubCommands() {
		// Cobra would otherwise take the command after a leading --json for its value.
		jsonFlag(cmd)
		cmd.Flag("json").Hidden = true
	} else if cmd.ValidArgsFunction == nil && cmd.Use == cmd.Name() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, sub := range cmd.Commands() {
		finish(sub)
	}
}

// reflow fills each paragraph of a help text, unless it is indented.
func reflow(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		if !strings.Contains("\n"+paragraph, "\n ") {
			paragraphs[i] = wordwrap.WrapString(strings.ReplaceAll(paragraph, "\n", " "), helpWidth)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s\nSee `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

// group is a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: runGroup}
	if singular, ok := strings.CutSuffix(use, "s"); ok {
		cmd.Aliases = []string{singular}
	} else {
		cmd.Aliases = []string{use + "s"}
	}
	cmd.AddCommand(commands...)
	return cmd
}

// runGroup makes a mistyped command an error, not a page of help.
func runGroup(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("%q is not a command of `%s`: choose from %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
}

// addBuiltIns adds cobra's help and completion, which by themselves exit 0 on a word that they do not know.
// Set the root's output first, since completion keeps it.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Args, cmd.RunE = nil, runGroup
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

// takes is cobra's check of the number of arguments, with the usage in its error.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("the argument %q is one too many", args[most]))
		case slices.Contains(args, ""):
			return usageError(cmd, errors.New("an argument is empty"))
		default:
			return nil
		}
	}
}

// require makes a flag one that must be given.
func require(cmd *cobra.Command, flag string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if f := cmd.Flag(flag); !f.Changed {
			return usageError(cmd, fmt.Errorf("--%s is missing: give %s", flag, strings.ReplaceAll(f.Usage, "`", "")))
		}
		return nil
	}
}
