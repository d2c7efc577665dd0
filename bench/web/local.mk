EXTRA_DIST += bench/web/run bench/web/dashboard.ts
