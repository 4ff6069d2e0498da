package web

// Routes lists every route's method and path, so that a test can tell that it has missed none.
func Routes() (routes []string) {
	for _, rt := range new(Handler).routes() {
		routes = append(routes, rt.method+" "+rt.path)
	}
	return routes
}
