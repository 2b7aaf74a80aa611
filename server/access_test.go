package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/internal/fixture"
)

// replace writes a file all at once.
func replace(name string, data []byte) string {
	fixture.Check(os.WriteFile(name+".new", data, 0o600))
	fixture.Check(os.Rename(name+".new", name))
	return name
}

func token(role string) string { return "secret-for-the-role-" + role }

// tokenFile holds a token for each of the roles, under the role's name.
func tokenFile(dir string, roles ...string) string {
	text := []byte("# name roles token\n")
	for _, role := range roles {
		text = fmt.Appendf(text, "%s %s %s\n", role, role, token(role))
	}
	return replace(filepath.Join(dir, "tokens"), text)
}

func TestEveryMethodAndPageWithNoTokenAndEachRole(t *testing.T) {
	const listings = " ListModels ListVersions ListChanges ListJobs GetVersion ServerReflectionInfo"
	allowed := map[string]string{
		"filter":   "Filter FilterStream ReportOutcome GetVersion ServerReflectionInfo",
		"research": "Label Predict metrics" + listings,
		"train":    "Train CancelJob" + listings,
	}
	r := start(t, fixture.NewStore(t), Options{Access: access.Options{TokenFile: tokenFile(t.TempDir(), "filter", "research", "train", "admin")}})
	for _, role := range []string{"", "unknown", "filter", "research", "train", "admin"} {
		header, refusal, httpRefusal := "Bearer "+token(role), codes.PermissionDenied, 403
		if role == "" {
			header = ""
		}
		if role == "" || role == "unknown" {
			refusal, httpRefusal = codes.Unauthenticated, 401
		}
		may := func(name string) bool {
			return role == "admin" || slices.Contains(strings.Fields(allowed[role]+" Check List Watch healthz readyz"), path.Base(name))
		}
		tryHTTP := func(verb, name string) {
			if code, _ := r.web(verb, name, "", "Authorization", header); may(name) && (code == 401 || code == 403) ||
				!may(name) && code != httpRefusal {
				t.Errorf("%q on %s %s: %d", role, verb, name, code)
			}
		}
		for name := range r.service.methods {
			ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", header)
			stream := must(r.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, name))
			if may(name) { // a refusal must come with no body
				_, _ = stream.SendMsg(&emptypb.Empty{}), stream.CloseSend()
			}
			code := status.Code(stream.RecvMsg(&emptypb.Empty{}))
			if may(name) && (code == codes.Unauthenticated || code == codes.PermissionDenied) || !may(name) && code != refusal {
				t.Errorf("%q on %s: %v", role, name, code)
			}
			if strings.HasPrefix(name, "/metagate.") {
				tryHTTP("POST", name)
			}
		}
		for _, page := range []string{"/metrics", "/healthz", "/readyz"} {
			tryHTTP("GET", page)
		}
	}
	as := func(role string) []string { return []string{"Authorization", "Bearer " + token(role)} }
	if code, _ := r.web("POST", pb.RegistryService_GetVersion_FullMethodName, `{"include_report":true}`, as("filter")...); code != 403 {
		t.Errorf("a report for the role filter: %d", code)
	}
	if code, _ := r.web("POST", pb.ModelService_Train_FullMethodName, `{"spec":{"promote":"PROMOTE_ALWAYS"}}`, as("train")...); code != 403 {
		t.Errorf("a forced promotion by the role train: %d", code)
	}
}

func TestTokensAreReloadedAndNeverLogged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	core, logs := observer.New(zap.DebugLevel)
	r := start(t, fixture.NewStore(t, "m"), Options{Log: zap.New(core), Access: access.Options{TokenFile: tokenFile(dir, "filter")}})
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token("filter"))

	replace(filepath.Join(dir, "tokens"), []byte("name "+token("misplaced")+" "+token("filter")))
	fixture.Eventually(t, "the bad file was reported", func() bool { return logs.FilterMessageSnippet("tokens").Len() > 0 })
	stream := orderStream{must(r.FilterStream(ctx))}
	stream.bars("", 0, 300)
	must(stream.order("", 300))

	tokenFile(dir, "admin")
	wantError(t, errorOf(stream.Recv()), codes.Unauthenticated, "token")
	for _, entry := range logs.All() {
		if text := fmt.Sprint(entry.Message, entry.ContextMap()); strings.Contains(text, "secret") {
			t.Error(text)
		}
	}
}

// selfSigned returns a certificate for loopback that is its own authority, and its PEM with the key.
func selfSigned(name string) (tls.Certificate, []byte) {
	public, private, err := ed25519.GenerateKey(nil)
	fixture.Check(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	text := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
	return must(tls.X509KeyPair(text, text)), text
}

func TestMutualTLSWithARenewedCertificate(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	old, oldPEM := selfSigned("old")
	renewed, renewedPEM := selfSigned("renewed")
	desk, deskPEM := selfSigned("desk")
	stranger, _ := selfSigned("desk")
	own := replace(filepath.Join(dir, "server.pem"), oldPEM)
	st := fixture.NewStore(t, "m")
	r := start(t, st, Options{Access: access.Options{CertFile: own, KeyFile: own, ClientCAFile: replace(filepath.Join(dir, "ca.pem"), deskPEM)}})

	config := func(server tls.Certificate, client ...tls.Certificate) *tls.Config {
		c := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: client}
		c.RootCAs.AddCert(server.Leaf)
		return c
	}
	halt := func(c *tls.Config) error {
		registry := pb.NewRegistryServiceClient(r.dial(grpc.WithTransportCredentials(credentials.NewTLS(c))))
		return errorOf(registry.Halt(t.Context(), &pb.HaltRequest{Model: "m"}))
	}
	get := func(c *tls.Config, page string) int {
		client := http.Client{Transport: &http.Transport{TLSClientConfig: c, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
		response := must(client.Get("https://" + r.HTTPAddr() + page))
		defer response.Body.Close()
		return response.StatusCode
	}
	wantError(t, errorOf(r.ask("m")), codes.Unavailable, "")
	wantError(t, halt(config(old, stranger)), codes.Unavailable, "")
	wantError(t, halt(config(old)), codes.Unauthenticated, "certificate")
	if got := []int{get(config(old), "/readyz"), get(config(old), "/metrics"), get(config(old, desk), "/metrics")}; !slices.Equal(got, []int{200, 401, 200}) {
		t.Error(got)
	}
	replace(own, renewedPEM)
	fixture.Eventually(t, "the new certificate was in use", func() bool { return halt(config(renewed, desk)) == nil })
	if actor := st.Snapshot().Model("m").Halted("").Actor; actor != "desk" {
		t.Error(actor)
	}
}

func TestRemovingAnAuthorityEndsItsConnections(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server, serverPEM := selfSigned("server")
	old, oldPEM := selfSigned("old")
	next, nextPEM := selfSigned("next")
	own, ca := replace(filepath.Join(dir, "server.pem"), serverPEM), replace(filepath.Join(dir, "ca.pem"), slices.Concat(oldPEM, nextPEM))
	core, logs := observer.New(zap.ErrorLevel)
	r := start(t, fixture.NewStore(t, "m"), Options{Log: zap.New(core), Access: access.Options{CertFile: own, KeyFile: own, ClientCAFile: ca}})

	var shown atomic.Pointer[tls.Certificate]
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(server.Leaf)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return shown.Load(), nil }
	open := func(c *tls.Certificate) (pb.ModelServiceClient, orderStream) {
		shown.Store(c)
		client := pb.NewModelServiceClient(r.dial(grpc.WithTransportCredentials(credentials.NewTLS(config))))
		stream := orderStream{must(client.FilterStream(t.Context()))}
		stream.bars("", 0, 300)
		must(stream.order("", 300))
		return client, stream
	}
	web := http.Client{Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}}
	defer web.CloseIdleConnections()
	scrapes := func(code int) bool {
		response, err := web.Get("https://" + r.HTTPAddr() + "/metrics")
		return err == nil && response.Body.Close() == nil && response.StatusCode == code
	}
	_, kept := open(&next)
	client, ended := open(&old)
	if !scrapes(http.StatusOK) {
		t.Fatal("no scrape")
	}

	replace(ca, slices.Concat(nextPEM, oldPEM[:100]))
	fixture.Eventually(t, "the cut file was reported", func() bool { return logs.FilterMessageSnippet("certificates").Len() > 0 })
	must(ended.order("", 300))
	fixture.Eventually(t, "the metric told of it", r.service.reloadFails.Load)

	shown.Store(&next)
	replace(ca, nextPEM)
	wantError(t, errorOf(ended.Recv()), codes.Unavailable, "")
	must(kept.order("", 300))
	if !scrapes(http.StatusUnauthorized) {
		t.Error("an open connection outlived its authority")
	}
	fixture.Eventually(t, "the callers were back with the new certificate", func() bool {
		return errorOf(client.Filter(t.Context(), &pb.FilterRequest{Intent: pb.Intent_INTENT_REDUCE})) == nil && scrapes(http.StatusOK)
	})
}
