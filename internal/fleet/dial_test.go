package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"
)

func TestTheKeyAndCertificateGoOnlyToATrustedServer(t *testing.T) {
	const key = "very-secret"
	heard := make(chan string, 100)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusForbidden)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	dir := t.TempDir()
	save := func(kind string, der []byte) string {
		path := filepath.Join(dir, kind)
		check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	options := Temporal{
		Address: server.Listener.Addr().String(), APIKey: key, CertFile: save("CERTIFICATE", server.Certificate().Raw),
		KeyFile: save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))),
	}
	_, untrusted := Dial(t.Context(), options, nil, dir, zap.NewNop())
	if untrusted == nil || len(heard) > 0 {
		t.Fatalf("an unknown server heard %d calls: %v", len(heard), untrusted)
	}
	options.CAFile = options.CertFile
	_, refused := Dial(t.Context(), options, nil, dir, zap.NewNop())
	if len(heard) == 0 || <-heard != "Bearer "+key || strings.Contains(errors.Join(untrusted, refused).Error(), key) {
		t.Errorf("the key did not arrive, or is in an error: %v", refused)
	}
}
