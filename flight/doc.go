// Package flight serves sumac over Arrow Flight and Flight SQL, and has a small
// client. Clients upload a table once and ask it many questions, or stream rows
// through a query; docs/flight.md gives the protocol.
//
//	service, err := flight.NewService(engine, flight.WithDataDir("tables"))
//	...
//	defer service.Close()
//	server := grpc.NewServer(service.ServerOptions()...)
//	service.Register(server)
//
// Every call passes one gate, whatever interceptors its server has. The gate
// checks the token before a message is read, counts the call against the limits,
// and turns a panic or an error into a gRPC status. Descriptors and tickets then
// become one kind of request, be they SQL, JSON, a path or a Flight SQL message,
// so describing and running are each written once. A ticket holds its whole
// request: the server keeps nothing between GetFlightInfo and DoGet.
//
// The package links Arrow's v17 Flight types, which cannot share a program with
// those of arrow-go v18.
package flight
