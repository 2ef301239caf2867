// Package flightsql_test drives the real sumac serve with arrow-go v18's Flight
// SQL client and database/sql driver:
//
//	SUMAC=path/to/sumac go test .
package flightsql_test

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

// serve starts a server on loopback, and returns its HOST:PORT.
func serve(t *testing.T, token string, args ...string) string {
	if os.Getenv("SUMAC") == "" {
		t.Fatal("set SUMAC to the path of the sumac command")
	}
	cmd := exec.CommandContext(t.Context(), os.Getenv("SUMAC"), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(os.Environ(), "SUMAC_TOKEN="+token)
	log := bufio.NewReader(must(cmd.StderrPipe()))
	check(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	first, _ := log.ReadString('\n')
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends with the process
	_, address, ok := strings.Cut(strings.TrimSpace(first), "://")
	if !ok {
		t.Fatalf("the server said %q", first)
	}
	return address
}

func connect(t *testing.T, address string) *flightsql.Client {
	client := must(flightsql.NewClient(address, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { check(client.Close()) })
	return client
}

var salesSchema = arrow.NewSchema([]arrow.Field{
	{Name: "city", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "units", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	{Name: "amount", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	{Name: "sold", Type: arrow.FixedWidthTypes.Timestamp_us, Nullable: true},
}, nil)

// ingest uploads three rows as the table sales.
func ingest(ctx context.Context, client *flightsql.Client, ifExists flightsql.TableDefinitionOptionsTableExistsOption) (int64, error) {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, salesSchema, strings.NewReader(`[
		{"city": "Oslo", "units": 1, "amount": 1.5, "sold": "2024-01-31T10:00:00Z"},
		{"city": "Lima", "units": 2, "amount": 4,   "sold": "2024-02-01T10:00:00Z"},
		{"city": "Oslo", "units": 3, "amount": 2,   "sold": "2024-02-02T10:00:00Z"}]`))
	check(err)
	return client.ExecuteIngest(ctx, must(array.NewRecordReader(salesSchema, []arrow.RecordBatch{record})), &flightsql.ExecuteIngestOpts{
		Table:                  "sales",
		TableDefinitionOptions: &flightsql.TableDefinitionOptions{IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionCreate, IfExists: ifExists},
	})
}

// serveSales returns the address of a server that has the table sales.
func serveSales(t *testing.T) string {
	address := serve(t, "")
	must(ingest(t.Context(), connect(t, address), flightsql.TableDefinitionOptionsTableExistsOptionFail))
	return address
}

// certify writes a certificate for loopback and its key, and returns a pool that trusts it.
func certify(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	roots = x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(certificate)))
	return write("CERTIFICATE", certificate), write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))), roots
}
