package wire

import (
	"slices"
	"testing"

	pb "github.com/apache/arrow/go/v17/arrow/flight/gen/flight"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// The codec must read any bytes, in frames of any size, as protobuf does.
func FuzzCodec(f *testing.F) {
	whole, _ := proto.Marshal(&pb.FlightData{
		FlightDescriptor: &pb.FlightDescriptor{Path: []string{"t"}}, DataHeader: []byte("header"), DataBody: make([]byte, 200),
	})
	head, _ := proto.Marshal(&pb.FlightData{AppMetadata: []byte("note")})
	for _, data := range [][]byte{nil, whole, head, whole[:len(whole)-1], slices.Concat(whole, head), slices.Concat(whole, whole), slices.Concat([]byte{8, 1}, whole)} {
		f.Add(data, uint8(0))
		f.Add(data, uint8(6))
	}
	f.Fuzz(func(t *testing.T, data []byte, frameSize uint8) {
		var frames mem.BufferSlice
		for frame := range slices.Chunk(data, int(frameSize)+1) {
			frames = append(frames, mem.SliceBuffer(frame))
		}
		var got, want pb.FlightData
		err, wantErr := Codec().Unmarshal(frames, &got), proto.Unmarshal(data, &want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Errorf("got %v (%v), want %v (%v)", &got, err, &want, wantErr)
		}
	})
}
