// usage: send TAG tcp|tls|unix PORT|PATH msgpack|json
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/fluent/fluent-logger-golang/fluent"
)

func main() {
	port, _ := strconv.Atoi(os.Args[3])
	logger, err := fluent.New(fluent.Config{
		FluentNetwork:      os.Args[2],
		FluentHost:         "127.0.0.1",
		FluentPort:         port,
		FluentSocketPath:   os.Args[3],
		MarshalAsJSON:      os.Args[4] == "json",
		SubSecondPrecision: os.Args[4] != "json",
		RequestAck:         true,
		MaxRetry:           1,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer logger.Close()
	for n := 0; n < 500; n++ {
		if err := logger.Post(os.Args[1], map[string]interface{}{"n": n, "city": "東京"}); err != nil {
			log.Fatal(err)
		}
	}
}
