/* The least work that Calvano's baseline can take: two Q-learning firms with 15 prices each.
 * Sizes are constants, profits are looked up, and nothing is recorded or graded.
 *
 *     duopoly REPLICATIONS PERIODS < profits
 *
 * It reads a firm's profit by its own price and then its rival's. It prints the CPU seconds, and
 * the mean profit of a firm in a period.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { FIRMS = 2, PRICES = 15, STATES = PRICES * PRICES };
static const double STEP_SIZE = 0.15, DISCOUNT = 0.95, DECAY_RATE = 4e-6;

static double profits[PRICES][PRICES], values[FIRMS][STATES][PRICES];
static int greedy[FIRMS][STATES];

static inline double uniform(uint64_t *stream) { /* SplitMix64, as in marketsim */
    uint64_t word = *stream += 0x9E3779B97F4A7C15u;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9u;
    word = (word ^ word >> 27) * 0x94D049BB133111EBu;
    return (int64_t)((word ^ word >> 31) >> 11) * 0x1p-53;
}

static inline int best_of(const double *row) {
    int best = 0;
    for (int price = 1; price < PRICES; price++)
        if (row[price] > row[best]) best = price;
    return best;
}

static void expect_random_rivals(void) {
    double first[PRICES] = {0};
    for (int own = 0; own < PRICES; own++)
        for (int rival = 0; rival < PRICES; rival++)
            first[own] += profits[own][rival] / PRICES / (1 - DISCOUNT);
    for (int firm = 0; firm < FIRMS; firm++)
        for (int state = 0; state < STATES; state++) {
            for (int own = 0; own < PRICES; own++) values[firm][state][own] = first[own];
            greedy[firm][state] = best_of(first);
        }
}

static inline void learn(int firm, int state, int price, double profit, int next) {
    double *row = values[firm][state], onward = values[firm][next][greedy[firm][next]];
    double change = STEP_SIZE * (profit + DISCOUNT * onward - row[price]);
    int *best = &greedy[firm][state];
    row[price] += change;
    if (price == *best) {
        if (change < 0) *best = best_of(row);
    } else if (row[price] > row[*best])
        *best = price;
}

static double replicate(uint64_t stream, long periods) {
    double epsilon = 1, decay = exp(-DECAY_RATE), total = 0;
    int state = 0, chosen[FIRMS];
    expect_random_rivals();
    for (long period = 0; period < periods; period++, epsilon *= decay) {
        for (int firm = 0; firm < FIRMS; firm++)
            chosen[firm] =
                uniform(&stream) < epsilon ? (int)(uniform(&stream) * PRICES) : greedy[firm][state];
        int next = chosen[0] * PRICES + chosen[1];
        for (int firm = 0; firm < FIRMS; firm++) {
            double profit = profits[chosen[firm]][chosen[1 - firm]];
            learn(firm, state, chosen[firm], profit, next);
            total += profit;
        }
        state = next;
    }
    return total / periods / FIRMS;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    long replications = atol(arguments[1]), periods = atol(arguments[2]);
    for (int pair = 0; pair < STATES; pair++)
        if (scanf("%lf", &profits[pair / PRICES][pair % PRICES]) != 1) return 2;
    double total = 0;
    clock_t start = clock();
    for (long replication = 0; replication < replications; replication++)
        total += replicate(replication, periods);
    printf("%f %f\n", (double)(clock() - start) / CLOCKS_PER_SEC, total / replications);
    return 0;
}
