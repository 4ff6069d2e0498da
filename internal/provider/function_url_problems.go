package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-payhook/internal/platform"
)

type urlProblemsFunction struct{}

var _ function.Function = urlProblemsFunction{}

func (urlProblemsFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = "url_problems"
}

func (urlProblemsFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = function.Definition{
		Summary: "List the rules that a webhook URL breaks",
		MarkdownDescription: "Returns one sentence, with its remedy, for each of the platform's rules that the URL breaks, and an empty list for a good URL. " +
			"These are the rules of the endpoint resources and of the gateway. The function needs no gateway and looks nothing up, " +
			"so it suits `validation` blocks, also for a URL that goes straight into a platform's dashboard.",
		Parameters: []function.Parameter{
			function.StringParameter{Name: "platform", MarkdownDescription: "One of " + inCode(platform.Names()) + "."},
			function.StringParameter{Name: "url", MarkdownDescription: "The URL to check."},
		},
		Return: function.ListReturn{ElementType: types.StringType},
	}
}

func (urlProblemsFunction) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var name, url string
	if resp.Error = req.Arguments.Get(ctx, &name, &url); resp.Error != nil {
		return
	}
	p, err := platform.ByName(name)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, textList(p.URLProblems(url)))
}
