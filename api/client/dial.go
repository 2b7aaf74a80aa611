package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

// Options say how to reach a server. The zero value is plain text, with no token.
type Options struct {
	// TLS encrypts the connection. Naming any of the files below implies it.
	TLS bool
	// CAFile holds the authorities to trust, as PEM. Default: the system's.
	CAFile string
	// CertFile and KeyFile hold the caller's certificate and key, as PEM, for mutual
	// TLS. Each new connection reads them again.
	CertFile, KeyFile string
	// Token is a bearer token. Without TLS it may go only to a loopback address.
	Token string
	// Timeout limits a decision whose context has no deadline. Default: DefaultTimeout.
	Timeout time.Duration
}

// serviceConfig spreads calls over the replicas.
const serviceConfig = `{"loadBalancingConfig": [{"` + inTurn + `": {}}]}`

// reconnect finds a restarted server within a second; gRPC's default waits up to two minutes.
var reconnect = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
	MinConnectTimeout: 5 * time.Second,
}

// Dial returns a client of the replicas at address: one HOST:PORT, which stands for
// every address that DNS gives for it, or several with commas between. It asks DNS
// every 30 seconds, connects in the background, and again whenever a connection breaks.
func Dial(address string, o Options) (*Client, error) {
	replicas, err := o.replicas(address)
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if config, err := o.TLSConfig(); err != nil {
		return nil, err
	} else if config != nil {
		transport = credentials.NewTLS(config)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport), grpc.WithConnectParams(reconnect), grpc.WithIdleTimeout(0),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 5 * time.Second, PermitWithoutStream: true}),
		grpc.WithDisableServiceConfig(), grpc.WithDefaultServiceConfig(serviceConfig),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	}
	if o.Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + o.Token}))
	}
	var lookup resolver.Builder = repeating{resolver.Get("dns")}
	if len(replicas) > 1 {
		list := manual.NewBuilderWithScheme("list")
		list.InitialState(resolver.State{Addresses: replicas})
		lookup = list
	}
	conn, err := grpc.NewClient(lookup.Scheme()+":///"+replicas[0].Addr, append(options, grpc.WithResolvers(lookup))...)
	if err != nil {
		return nil, err
	}
	conn.Connect()
	c := New(conn)
	c.timeout = cmp.Or(o.Timeout, c.timeout)
	return c, nil
}

// replicas splits a list of addresses, and checks that the token may go to each.
func (o Options) replicas(list string) (replicas []resolver.Address, err error) {
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		host, _, err := net.SplitHostPort(address)
		if err != nil || strings.Contains(address, "/") {
			return nil, fmt.Errorf("the server's address must be HOST:PORT, not %q", address)
		}
		loopback := host == "" || host == "localhost" || net.ParseIP(host).IsLoopback()
		if o.Token != "" && !o.encrypts() && !loopback {
			return nil, fmt.Errorf("a token goes to %s only over TLS", address)
		}
		replicas = append(replicas, resolver.Address{Addr: address, ServerName: address})
	}
	return replicas, nil
}

func (o Options) encrypts() bool { return o.TLS || cmp.Or(o.CAFile, o.CertFile, o.KeyFile) != "" }

// TLSConfig returns the TLS settings that the options stand for, or nil for plain text.
func (o Options) TLSConfig() (*tls.Config, error) {
	if !o.encrypts() {
		return nil, nil
	}
	config := &tls.Config{}
	if o.CAFile != "" {
		pem, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no certificate", o.CAFile)
		}
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("mutual TLS needs both a certificate and a key")
	}
	if o.CertFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
			return &pair, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, fmt.Errorf("reading the certificate %s and its key: %w", o.CertFile, err)
		}
	}
	return config, nil
}

// bearer is the header that carries a token. Dial has checked where it may go.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
