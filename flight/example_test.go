package flight_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sumac/sumac/agg"
	"github.com/sumac/sumac/files"
	"github.com/sumac/sumac/flight"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

//nolint:errcheck // closing loses nothing here
func Example() {
	ctx := context.Background()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	address := listener.Addr().String()
	rows, err := files.Open([]string{"../testdata/flights.parquet"})
	check(err)
	defer rows.Release()

	engine, err := agg.New(agg.WithMemoryLimit(4 << 30))
	check(err)
	defer engine.Close()
	service, err := flight.NewService(engine, flight.WithToken("s3cret"))
	check(err)
	defer service.Close()
	server := grpc.NewServer(service.ServerOptions()...)
	service.Register(server) // beside your own services
	go server.Serve(listener)
	defer server.GracefulStop()

	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	defer conn.Close()
	client := flight.NewClient(conn, flight.WithBearerToken("s3cret"))
	check(client.Put(ctx, "flights", rows)) // any array.RecordReader
	result, err := client.Query(ctx, "SELECT count(*), count(DISTINCT origin) FROM flights")
	check(err)
	defer result.Release()
	for result.Next() {
		fmt.Println(result.Record().Columns())
	}
	check(result.Err())
	// Output: [[44114] [3]]
}
