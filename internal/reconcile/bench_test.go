package reconcile_test

import (
	"fmt"
	"os/exec"
	"testing"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/gatewaytest"
	"terraform-provider-payhook/internal/tftest"
)

// BenchmarkPass times the program beside a bare plan, which every pass includes.
func BenchmarkPass(b *testing.B) {
	for _, size := range []int{100, 1000} {
		b.Run(fmt.Sprint(size, " endpoints"), func(b *testing.B) {
			g := gatewaytest.New(b)
			tf := tftest.New(b, fmt.Sprintf(`
resource "payhook_bank_source" "shop" { name = "shop" }
resource "payhook_bank_endpoint" "all" {
  count     = %d
  source_id = payhook_bank_source.shop.id
  name      = "e${count.index}"
  url       = "https://pay.example.com/${count.index}"
}`, size))
			tf.Connect(g.URL, g.Token)
			tf.Apply()
			program := tftest.Payhook(b)
			page, err := g.Client.ListEndpoints(b.Context(), api.EndpointQuery{Paging: api.Paging{Limit: size}})
			must(b, err)

			redirect := func(b *testing.B, drifted int) {
				b.StopTimer()
				for _, e := range page.Items[:drifted] {
					_, err := g.Client.UpdateEndpoint(b.Context(), e.ID, api.EndpointChange{URL: new(elsewhere)})
					must(b, err)
				}
				b.StartTimer()
			}
			pass := func(drifted, code int, args ...string) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						redirect(b, drifted)
						cmd := exec.CommandContext(b.Context(), program, append([]string{"reconcile", "--dir", tf.Dir, "--terraform", tf.CLI.Path}, args...)...)
						cmd.Env = tf.Env
						if out, err := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != code {
							b.Fatalf("%v\n%s", err, out)
						}
					}
				}
			}
			b.Run("bare plan", func(b *testing.B) {
				for b.Loop() {
					tf.Plan(0)
				}
			})
			b.Run("payhook status", func(b *testing.B) {
				for b.Loop() {
					cmd := exec.CommandContext(b.Context(), program, "status")
					cmd.Env = tf.Env
					must(b, cmd.Run())
				}
			})
			b.Run("clean", pass(0, 0))
			b.Run("repair one", pass(1, 0, "--apply"))
			b.Run("report all", pass(size, 2))
			b.Run("repair all", pass(size, 0, "--apply"))
			b.Run("bare apply of all", func(b *testing.B) {
				for b.Loop() {
					redirect(b, size)
					tf.Apply()
				}
			})
			tf.Write("app.tf", `resource "terraform_data" "app" {}`)
			b.Run("repair all by targets", pass(size, 2, "--apply"))
		})
	}
}
