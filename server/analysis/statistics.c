#include "server/analysis/statistics.h"

#include <glib.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* A normal distribution's deviation over its median absolute deviation, and the latter's
 * efficiency. */
#define DEVIATION_PER_MAD 1.4826
#define MAD_EFFICIENCY 0.37
/* Added before taking logarithms, so that a count of 0 has one. */
#define SAMPLES_ADDED 1.0
/* A median of few samples is coarse, and no two machines are quite alike. */
#define NOISE_MARGIN 1.1
#define NOISE_SAMPLES_ADDED 0.7
/* Beyond this mean, Poisson's distribution is normal, and GSL's series would not converge. */
#define LARGE_COUNT 1e4

double percentile(const double *sorted, size_t count, double share)
{
    size_t rank = (size_t)ceil(share * (double)count - 1e-9);

    return count ? sorted[CLAMP(rank, 1, count) - 1] : 0;
}

double nth_largest(double *values, size_t count, size_t rank)
{
    return rank > count ? 0 : gsl_stats_select(values, 1, count, count - rank);
}

static double logarithm(double value, double quantum)
{
    return log(value / quantum + SAMPLES_ADDED);
}

struct norm norm_of(double *values, size_t count, double quantum)
{
    struct norm norm = {.median = gsl_stats_median(values, 1, count), .quantum = quantum};

    norm.center = logarithm(norm.median, quantum);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(logarithm(values[i], quantum) - norm.center);
    norm.deviation = DEVIATION_PER_MAD * gsl_stats_median(values, 1, count);
    norm.degrees = fmax(MAD_EFFICIENCY * (double)count, FEWEST_PEERS);
    norm.samples = NOISE_MARGIN * norm.median / quantum + NOISE_SAMPLES_ADDED;
    return norm;
}

static double poisson_at_least(double count, double mean)
{
    if (count <= mean)
        return 1;
    if (mean > LARGE_COUNT || count > 2 * LARGE_COUNT)
        return gsl_cdf_ugaussian_Q(2 * (sqrt(count) - sqrt(mean)));
    return gsl_cdf_gamma_P(mean, count, 1);
}

double norm_odds(const struct norm *norm, double value, double exposure)
{
    double distance = logarithm(value / exposure, norm->quantum) - norm->center;

    if (distance <= norm->deviation)
        return 1;

    double by_noise = poisson_at_least(value / norm->quantum, norm->samples * exposure);

    if (norm->deviation == 0)
        return by_noise;
    return fmax(by_noise, gsl_cdf_tdist_Q(distance / norm->deviation, norm->degrees));
}
