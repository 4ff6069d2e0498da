package gateway

import "testing"

func TestAShortAdminTokenServesOnlyLoopback(t *testing.T) {
	t.Parallel()
	for listen, allowed := range map[string]bool{"": true, "[::1]:1": true, "localhost:1": true, ":8470": false, "0.0.0.0:1": false, "gw.example.com:1": false} {
		config := Config{DataDir: "data", Listen: listen, AdminToken: "changeme"}
		if err := config.normalize(); (err == nil) != allowed {
			t.Errorf("%q: %v", listen, err)
		}
	}
}
