package provider_test

import (
	"archive/zip"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-payhook/internal/platform"
)

func unzipped(t *testing.T, file string) string {
	t.Helper()
	archive := must(zip.OpenReader(file))(t)
	defer archive.Close()
	var all strings.Builder
	for _, entry := range archive.File {
		all.Write(must(io.ReadAll(must(entry.Open())(t)))(t))
	}
	return all.String()
}

func TestNoSecretReachesStatePlansOrLogs(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets+`each {
ephemeral "payhook_secret" "$P" {
  endpoint_id = payhook_$P_endpoint.orders.id
  version     = payhook_$P_secret.orders.version
}
}each`)
	r.Setenv("TF_LOG", "TRACE")
	secrets, places := []string{r.gw.Token}, map[string]string{}
	note := func() {
		for _, p := range platform.All() {
			secrets = append(secrets, strings.TrimPrefix(r.secrets[p], "whsec_"))
		}
	}
	note()
	first := r.secrets[platform.Bank]
	places["the log of a create"] = r.Apply().String()

	for _, p := range platform.All() {
		r.secrets[p] = p.NewKey().Text()
	}
	note()
	r.asAdmin()
	r.edit("secret_wo_version = 1", "secret_wo_version = 2\noverlap = \"0s\"")
	places["the log of a plan"] = r.Plan(2, "-out=saved").String()
	places["the plan"] = unzipped(t, filepath.Join(r.Dir, "saved"))
	r.takeWrites()
	places["the log of a rotation"] = r.Apply("saved").String()
	equal(t, "rotations", strings.Count(strings.Join(r.takeWrites(), " "), "/rotate"), 2)
	equal(t, "key", r.gw.Secret(r.endpoint(platform.Bank, "orders").ID), r.secrets[platform.Bank])
	places["state"], places["its backup"] = r.Read("terraform.tfstate"), r.Read("terraform.tfstate.backup")

	// The bank's first secret is revoked, a 422. Bitsby's meets a 500 that echoes the request.
	r.Setenv("TF_VAR_bank_secret", first)
	r.edit("secret_wo_version = 2", "secret_wo_version = 3")
	bitsby := r.source(platform.Bitsby).ID
	r.interceptWith(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method != http.MethodPatch || !strings.HasSuffix(req.URL.Path, bitsby) {
			return false
		}
		w.WriteHeader(http.StatusInternalServerError)
		_ = req.Write(w)
		return true
	})
	errors := r.Expect(1, "apply", "-auto-approve")
	says(t, errors, "was revoked", "answered 500", "[TRACE]", "@module=sdk.framework")
	places["the log of errors"] = errors.String()

	for place, text := range places {
		for i, secret := range secrets {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds secret %d", place, i)
			}
		}
	}
}

func TestSuppliedSecretsAsUsersPasteThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, shops+suppliedSecrets)
	key := strings.TrimPrefix(r.secrets[platform.Bank], "whsec_")
	for secret, fault := range map[string]string{
		"v1," + key:              "v1,",
		"whsec_" + key[:16]:      "bytes",
		"whsec_" + key[1:] + "!": "base64",
		"":                       "secret_wo_version is new or changed, but secret_wo is null or empty",
	} {
		r.Setenv("TF_VAR_bank_secret", secret)
		plan := r.Plan(1)
		says(t, plan, fault)
		equal(t, "the error echoes the secret", plan.Says(key[1:16]), false)
	}

	r.Setenv("TF_VAR_bank_secret", r.secrets[platform.Bank]+"\r\n")
	r.Apply()
	equal(t, "key", r.gw.Secret(r.endpoint(platform.Bank, "orders").ID), r.secrets[platform.Bank])
	r.sender(platform.Bank).Send()

	// A job that may not have the secret gets an empty variable.
	r.Setenv("TF_VAR_bank_secret", "")
	r.Plan(0)

	// A saved plan never rotates to a generated key for want of the variable.
	r.asAdmin()
	r.edit("secret_wo_version = 1", "secret_wo_version = 2")
	r.Plan(2, "-out=saved")
	r.withoutSecrets()
	r.takeWrites()
	r.Expect(1, "apply", "saved")
	equal(t, "writes", len(r.takeWrites()), 0)
}
