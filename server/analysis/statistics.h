/* The statistics that several analyses share. */
#ifndef FIELDPROF_ANALYSIS_STATISTICS_H
#define FIELDPROF_ANALYSIS_STATISTICS_H

#include <stdbool.h>
#include <stddef.h>

/* For sorting: -1, 0 or 1. Evaluates each argument twice. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Fewer profiles say nothing of what is usual. */
#define FEWEST_PEERS 5

/* The least of the sorted values that this share of them don't exceed; 0 if there are none. */
double percentile(const double *sorted, size_t count, double share);

/* The value that only `rank` - 1 others exceed; 0 if there are fewer. Reorders the values. */
double nth_largest(double *values, size_t count, size_t rank);

/* What is usual for a value, whatever up to half of the values do. */
struct norm {
    double median;
    double quantum;   /* the weight of one sample */
    double center;    /* of the logarithms */
    double deviation; /* of the logarithms */
    double degrees;   /* of freedom of the deviation */
    double samples;   /* the most that sampling noise is taken to scatter around */
};

/* Overwrites the values, of which there is at least one. */
struct norm norm_of(double *values, size_t count, double quantum);

/* The odds of a value this high, by variation between machines or by sampling noise, whichever
 * explains it better. The value was measured over `exposure` typical profiles. */
double norm_odds(const struct norm *norm, double value, double exposure);

#endif
