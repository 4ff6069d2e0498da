// Package release checks what a release promises: that it installs outside the
// checkout, which needs the archives in dist/ and so runs only under "make
// test-dist", and that it opens what earlier releases stored.
package release
