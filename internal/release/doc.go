// Package release checks Payhook as users install it, outside the checkout. Its
// tests need the archives in dist/, so they run only under "make test-dist".
package release
