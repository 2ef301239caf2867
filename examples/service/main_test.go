package main

func Example() {
	main()
	// Output:
	// [{Route:/search Requests:2 Failures:0 Median:16} {Route:/cart Requests:1 Failures:0 Median:30}]
	// [{Route:/search Requests:4 Failures:0 Median:16} {Route:/cart Requests:2 Failures:1 Median:30}]
}
