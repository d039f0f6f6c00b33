/* Plain loops for the three chains, as a yardstick: chains NAME REPLICAS STEPS < closed matrix.
 * The matrix is n, then n rows of 0 and 1, numbered along a linear extension.
 * Prints nanoseconds per step, then the mean final position of element 0. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST = 512 };
static int n;
static unsigned char below[MOST][MOST];
static uint32_t a = 0x9e3779b9, b = 0x243f6a88, c = 0xb7e15162, counter = 1;

static inline uint32_t word(void) { /* SFC32, as in jaxdag */
    uint32_t t = a + b + counter++;
    a = b ^ (b >> 9), b = c + (c << 3), c = ((c << 21) | (c >> 11)) + t;
    return t;
}

static inline int less_than(int bound) { return (int)(((uint64_t)word() * bound) >> 32); }

static inline void swap(int *x) {
    if (word() & 1) return;
    int j = less_than(n - 1), first = x[j];
    if (!below[first][x[j + 1]]) x[j] = x[j + 1], x[j + 1] = first;
}

static inline void insertion(int *x) {
    int i = less_than(n), j = less_than(n), element = x[i];
    for (int k = i + 1; k <= j; k++) if (below[element][x[k]]) return;
    for (int k = i - 1; k >= j; k--) if (below[x[k]][element]) return;
    if (i < j) memmove(x + i, x + i + 1, (j - i) * sizeof *x);
    else memmove(x + j + 1, x + j, (i - j) * sizeof *x);
    x[j] = element;
}

static inline void shuffle(int *x) {
    int length = 1 + (int)(n / (1 + (word() + 1.0) / 4294967296.0 * (n - 1)));
    int label[MOST], head[MOST], next[MOST], old[MOST];
    x += less_than(n - length + 1);
    for (int k = 0; k < length; k++) {
        label[k] = k, old[k] = x[k];
        for (int m = 0; m < k; m++)
            if (below[x[m]][x[k]] && label[m] != k)
                for (int absorbed = label[m], i = 0; i < k; i++) if (label[i] == absorbed) label[i] = k;
    }
    for (int k = 0; k < length; k++) head[k] = -1;
    for (int k = length - 1; k >= 0; k--) next[k] = head[label[k]], head[label[k]] = k;
    for (int k = 0; k < length; k++) {
        int ticket = k + less_than(length - k), drawn = label[ticket];
        label[ticket] = label[k], x[k] = old[head[drawn]], head[drawn] = next[head[drawn]];
    }
}

int main(int argc, char **argv) {
    if (argc != 4 || scanf("%d", &n) != 1 || n < 2 || n > MOST) return 2;
    for (int i = 0; i < n * n; i++) if (scanf("%hhu", &below[i / n][i % n]) != 1) return 2;
    long replicas = atol(argv[2]), steps = atol(argv[3]), positions = 0;
    clock_t began = clock();
    for (long replica = 0; replica < replicas; replica++) {
        int x[MOST];
        for (int i = 0; i < n; i++) x[i] = i;
        if (!strcmp(argv[1], "swap")) for (long t = 0; t < steps; t++) swap(x);
        else if (!strcmp(argv[1], "insertion")) for (long t = 0; t < steps; t++) insertion(x);
        else for (long t = 0; t < steps; t++) shuffle(x);
        for (int i = 0; i < n; i++) positions += x[i] ? 0 : i;
    }
    double seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
    printf("%f %f\n", 1e9 * seconds / replicas / steps, (double)positions / replicas);
    return 0;
}
