/* The generator of inputs: each number is a hash of a seed, a field, a global site and a component.
 * C99, C++, and device code in CUDA and HIP. It calls no library.
 *
 *     refqcd_field links = refqcd_generated(&c, "links");     on the host; it may be passed to a kernel by value
 *     double u[18];
 *     refqcd_generate(&links, x, mu, u);                      x = {x, y, z, t} on the whole lattice
 *
 * The values are meant in your own gamma basis and normalisation, and links hold no boundary phase. To store them in
 * single precision, round each once. No recipe has a root or a divisor below 1, so all compilers agree to rounding.
 */
#ifndef REFQCD_GENERATOR_H
#define REFQCD_GENERATOR_H

#if defined(__CUDACC__) || defined(__HIPCC__)
#define REFQCD_ANYWHERE static inline __host__ __device__
#else
#define REFQCD_ANYWHERE static inline
#endif

typedef unsigned long long refqcd_bits;

enum { REFQCD_UNIFORM, REFQCD_SU3, REFQCD_PREPARED, REFQCD_ALGEBRA, REFQCD_CLOVER, REFQCD_BALANCED_CLOVER };
enum { REFQCD_COMPONENTS_OF_SLOT = 128, REFQCD_MOST_REALS = 72 };

typedef struct {
    refqcd_bits key; /* refqcd_splitmix(seed, the field's number). */
    int extents[4];  /* Of the whole lattice: x, y, z, t. */
    int recipe;
    int slots;       /* Of one site: its directions, slices s or chiralities, for each right-hand side in turn. */
    int reals;       /* Of one slot, as [spin or row][colour or column][re, im]. At most REFQCD_MOST_REALS. */
    double diagonal; /* Of a balanced clover term. */
} refqcd_field;

/* Output `number`, from 0, of SplitMix64 (Steele, Lea and Flood). For one state it is a bijection of the number. */
REFQCD_ANYWHERE refqcd_bits refqcd_splitmix(refqcd_bits state, refqcd_bits number) {
    refqcd_bits bits = state + (number + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

/* The state from which a site's components are hashed. Coordinates beyond the lattice wrap around. */
REFQCD_ANYWHERE refqcd_bits refqcd_site_state(refqcd_bits key, const int extents[4], const int x[4]) {
    refqcd_bits site = 0;
    for (int mu = 3; mu >= 0; mu--) {
        const int rest = x[mu] % extents[mu];
        site = site * (refqcd_bits)extents[mu] + (refqcd_bits)(rest < 0 ? rest + extents[mu] : rest);
    }
    return refqcd_splitmix(key, site);
}

/* A real in [-1, 1) with 53 bits. No step rounds. */
REFQCD_ANYWHERE double refqcd_uniform(refqcd_bits site_state, refqcd_bits component) {
    return (double)(long long)(refqcd_splitmix(site_state, component) >> 11) * (1.0 / 4503599627370496.0) - 1.0;
}

/* Rotate the rows (0, 1), (1, 2) and (2, 0) of the unit matrix in turn by [[a, b], [-b*, a*]]. */
REFQCD_ANYWHERE void refqcd_su3_(refqcd_bits state, refqcd_bits first, double *u) {
    for (int n = 0; n < 18; n++) u[n] = n % 8 ? 0.0 : 1.0;
    for (int k = 0; k < 3; k++) {
        double v[3];
        for (int n = 0; n < 3; n++) v[n] = 0.25 * refqcd_uniform(state, first++);
        const double weight = 2 / (1 + v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        const double ar = weight - 1, ai = weight * v[0], br = weight * v[1], bi = weight * v[2];
        for (int column = 0; column < 3; column++) {
            double *upper = u + 6 * k + 2 * column, *lower = u + 6 * ((k + 1) % 3) + 2 * column;
            const double pr = upper[0], pi = upper[1], qr = lower[0], qi = lower[1];
            upper[0] = (ar * pr - ai * pi) + (br * qr - bi * qi);
            upper[1] = (ar * pi + ai * pr) + (br * qi + bi * qr);
            lower[0] = (ar * qr + ai * qi) - (br * pr + bi * pi);
            lower[1] = (ar * qi - ai * qr) - (br * pi - bi * pr);
        }
    }
}

/* factor (N + sign N^dagger), for a square matrix N of uniform reals. */
REFQCD_ANYWHERE void refqcd_with_adjoint_(refqcd_bits state, refqcd_bits first, int size, double factor, double sign,
                                          double *m) {
    for (int n = 0; n < 2 * size * size; n++) {
        const int row = n / 2 / size, column = n / 2 % size, mirrored = 2 * (size * column + row) + n % 2;
        const double other = refqcd_uniform(state, first + (refqcd_bits)mirrored);
        m[n] = factor * (refqcd_uniform(state, first + (refqcd_bits)n) + (n % 2 ? -sign : sign) * other);
    }
}

/* Give the f->reals numbers of one slot at the global site x. */
REFQCD_ANYWHERE void refqcd_generate(const refqcd_field *f, const int x[4], int slot, double *reals) {
    const refqcd_bits state = refqcd_site_state(f->key, f->extents, x);
    const refqcd_bits first = (refqcd_bits)slot * REFQCD_COMPONENTS_OF_SLOT;
    const int count = f->reals;
    if (f->recipe == REFQCD_UNIFORM) {
        for (int n = 0; n < count; n++) reals[n] = refqcd_uniform(state, first + (refqcd_bits)n);
        return;
    }
    /* Compilers cannot know that the recipe suits the caller's array, and would warn of writes past a shorter one. */
    double m[REFQCD_MOST_REALS] = {0};
    if (f->recipe == REFQCD_SU3) {
        refqcd_su3_(state, first, m);
    } else if (f->recipe == REFQCD_PREPARED) { /* +-(5U + N)/8. */
        const double factor = refqcd_uniform(state, first + 27) < 0 ? -0.125 : 0.125;
        refqcd_su3_(state, first, m);
        for (int n = 0; n < 18; n++) m[n] = factor * (5 * m[n] + refqcd_uniform(state, first + 9 + (refqcd_bits)n));
    } else if (f->recipe == REFQCD_ALGEBRA) { /* The traceless part of (N - N^dagger)/2. */
        refqcd_with_adjoint_(state, first, 3, 0.5, -1, m);
        const double mean = (m[1] + m[9] + m[17]) / 3;
        for (int n = 1; n < 18; n += 8) m[n] -= mean;
    } else { /* 5 + (N + N^dagger)/4. When balanced, the lower right part of the second term is minus the upper left. */
        const int is_balanced = f->recipe == REFQCD_BALANCED_CLOVER;
        refqcd_with_adjoint_(state, first, 6, 0.25, 1, m);
        for (int n = 0; is_balanced && n < 18; n++) m[12 * (n / 6) + n % 6 + 42] = -m[12 * (n / 6) + n % 6];
        for (int n = 0; n < 72; n += 14) m[n] += 5;
        for (int n = 0; is_balanced && n < 72; n++) m[n] *= f->diagonal / 5;
    }
    for (int n = 0; n < count; n++) reals[n] = m[n];
}

/* Count the test vectors that this build gets wrong, on the host or on a device. Each is the sum of (n + 1) reals[n]
 * of one recipe, for seed 1, field 2 and slot 1 at the last site but one of a lattice that has more than 2^32. */
REFQCD_ANYWHERE int refqcd_generator_failures(void) {
    const int x[4] = {254, 255, 255, 511}, reals[6] = {24, 18, 18, 18, 72, 72};
    const double sums[6] = {-42.5040607201623, 20.5524426424059, 5.2515571598082,
                            -17.3287218179606, 1088.0278389603575, 230.6196391880629};
    int failures = refqcd_splitmix(0, 0) != 0xE220A8397B1DCDAFULL;
    for (int recipe = 0; recipe < 6; recipe++) {
        const refqcd_field f = {refqcd_splitmix(1, 2), {256, 256, 256, 512}, recipe, 2, reals[recipe], 1.0};
        double values[REFQCD_MOST_REALS], error = -sums[recipe];
        refqcd_generate(&f, x, 1, values);
        for (int n = 0; n < f.reals; n++) error += (n + 1) * values[n];
        failures += !(-1e-11 < error && error < 1e-11);
    }
    return failures;
}

#endif
