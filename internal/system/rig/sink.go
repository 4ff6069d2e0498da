package rig

import (
	"net/http"
	"path/filepath"

	"terraform-provider-payhook/internal/localca"
)

// SinkHost is the name under which a gateway reaches a [Sink]. It is never looked up.
const SinkHost = "receiver.example.com"

// SinkURL is an endpoint's URL for a path on the sink.
func SinkURL(path string) string { return "https://" + SinkHost + "/" + path }

// Sink is an HTTPS receiver on loopback.
type Sink struct {
	*localca.Server
	// CAFile holds the authority that vouches for it.
	CAFile string
}

// StartSink serves handler, and writes its authority's certificate into dir.
func StartSink(dir string, handler http.Handler) (*Sink, error) {
	ca, err := localca.New()
	if err != nil {
		return nil, err
	}
	s := &Sink{CAFile: filepath.Join(dir, "sink-ca.pem")}
	if err := ca.WriteFile(s.CAFile); err != nil {
		return nil, err
	}
	s.Server, err = ca.Serve(handler, SinkHost)
	return s, err
}

// Args are the flags with which a gateway reaches and trusts the sink.
func (s *Sink) Args() []string {
	return []string{"--ca-file", s.CAFile, "--connect-to", SinkHost + "=" + s.Addr}
}
