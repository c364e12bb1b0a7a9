/* The cases of `refqcd export --sampled`: their generated inputs, their samples and their block sums.
 *
 *     c.rank = my_rank;                                        leave it at -1 if one process has the whole lattice
 *     refqcd_field psi = refqcd_generated(&c, "psi");          fill your arrays with refqcd_generate
 *     ...
 *     refqcd_write_samples(&c, "out", origin, read_site, &my_field);
 *     refqcd_write_block_sums(&c, "out", origin, read_site, &my_field);
 *
 * `origin` is the rank's first site on the whole lattice, or NULL for (0, 0, 0, 0). Each rank writes files of its own,
 * and none communicates.
 */
#ifndef REFQCD_SAMPLED_H
#define REFQCD_SAMPLED_H

/* Your function that gives an output at the global site x, as [right-hand side][s or direction][spin or row]
 * [colour or column][re, im]. It is asked only for this rank's sites. Give zeros where a half field has no values. */
typedef void refqcd_site_reader(const int x[4], double *reals, void *data);

/* The key `group.name`, which the case must have. */
static inline const char *refqcd_sampled_key_(const refqcd_case *c, char *key, const char *group, const char *name) {
    if (!refqcd_has(c, "sampled.seed")) refqcd_fail_(c->name, "this case was not exported with --sampled");
    snprintf(key, REFQCD_NAME_MAX, "%s.%s", group, name);
    if (!refqcd_has(c, key)) refqcd_fail_(name, "this case has no such field; see its entry in README.md");
    return key;
}

static inline refqcd_bits refqcd_key_(const refqcd_case *c, int field) {
    return refqcd_splitmix(strtoull(refqcd_value_(c, "sampled.seed", 0), NULL, 10), (refqcd_bits)field);
}

/* Describe an input, by its name in README.md ("links", "psi", ...), for refqcd_generate. */
static inline refqcd_field refqcd_generated(const refqcd_case *c, const char *input) {
    const char *const recipes[] = {"uniform ", "su3 ", "prepared ", "algebra ", "clover ", "balanced_clover "};
    char key[REFQCD_NAME_MAX];
    const char *recipe = refqcd_value_(c, refqcd_sampled_key_(c, key, "generated", input), 1);
    refqcd_field f;
    for (f.recipe = 0; strncmp(recipe, recipes[f.recipe], strlen(recipes[f.recipe])); f.recipe++)
        if (f.recipe == REFQCD_BALANCED_CLOVER) refqcd_fail_(input, "its recipe needs the folder's own refqcd.h");
    f.key = refqcd_key_(c, refqcd_int(c, key, 0));
    memcpy(f.extents, c->extents, sizeof f.extents);
    f.slots = refqcd_int(c, key, 2);
    f.reals = refqcd_int(c, key, 3);
    f.diagonal = f.recipe == REFQCD_BALANCED_CLOVER ? refqcd_real(c, key, 4) : 0.0;
    return f;
}

/* The part of an output that one rank holds, and the weights of its block sums. It may be passed to a kernel. */
typedef struct {
    int extents[4], origin[4], local[4]; /* The lattice, and the rank's part of it. */
    int block[4];                        /* The extents of a block. */
    long long blocks;                    /* Of this rank: 0 if the case has no block sums. */
    int reals;                           /* Of one site. */
    refqcd_bits site_key, real_state;
} refqcd_output;

static inline refqcd_output refqcd_output_of(const refqcd_case *c, const char *output, const int *origin) {
    const int has_sums = refqcd_has(c, "sampled.block"), weights = has_sums ? refqcd_int(c, "sampled.weights", 0) : 0;
    const int *grid = c->rank_grid;
    char key[REFQCD_NAME_MAX];
    refqcd_output o;
    o.reals = refqcd_int(c, refqcd_sampled_key_(c, key, "sampled.output", output), 0);
    o.blocks = has_sums;
    o.site_key = refqcd_key_(c, weights);
    o.real_state = refqcd_splitmix(refqcd_key_(c, weights + 1), 0);
    if (c->rank >= grid[0] * grid[1] * grid[2] * grid[3])
        refqcd_fail_(c->name, "the case has no such rank; export it with your rank grid");
    for (int mu = 0; mu < 4; mu++) {
        o.extents[mu] = c->extents[mu];
        o.origin[mu] = origin ? origin[mu] : 0;
        o.local[mu] = c->extents[mu] / (c->rank < 0 ? 1 : grid[mu]);
        o.block[mu] = has_sums ? refqcd_int(c, "sampled.block", mu) : 1;
        o.blocks *= o.local[mu] / o.block[mu];
        if (o.origin[mu] < 0 || o.origin[mu] >= o.extents[mu] || o.origin[mu] % o.local[mu])
            refqcd_fail_(c->name, "no rank's part begins at this origin; set c.rank, and check the rank grid");
    }
    return o;
}

static inline double *refqcd_zeros_(const char *output, size_t count) {
    double *reals = (double *)calloc(count + 1, sizeof(double));
    if (!reals) refqcd_fail_(output, "there is not enough memory");
    return reals;
}

/* What the reader leaves out stays NaN, and fails. */
static inline void refqcd_read_site_(const refqcd_output *o, refqcd_site_reader *read_site, const int x[4],
                                     double *reals, void *data) {
    memset(reals, 0xFF, (size_t)o->reals * sizeof(double));
    read_site(x, reals, data);
}

/* The rank of a grid that has only one writes the file of the whole lattice. */
static inline void refqcd_write_reals_(const refqcd_case *c, const char *output, const char *part, double *reals,
                                       size_t count) {
    const int *grid = c->rank_grid;
    refqcd_case one = *c;
    if (grid[0] * grid[1] * grid[2] * grid[3] == 1) one.rank = -1;
    refqcd_reorder_(c, reals, count * sizeof(double), sizeof(double));
    refqcd_write_(&one, output, part, reals, count * sizeof(double));
    refqcd_reorder_(c, reals, count * sizeof(double), sizeof(double));
}

/* Write this rank's samples of an output, by its name in README.md (most often "out"). */
static inline void refqcd_write_samples(const refqcd_case *c, const char *output, const int *origin,
                                        refqcd_site_reader *read_site, void *data) {
    const refqcd_output o = refqcd_output_of(c, output, origin);
    const int count = refqcd_int(c, "sampled.count", 0);
    const char *list = refqcd_find_(c, "sampled.list");
    char path[REFQCD_PATH_MAX], name[REFQCD_PATH_MAX];
    double *samples = refqcd_zeros_(output, (size_t)count * (size_t)o.reals);
    size_t written = 0;
    if (!list) refqcd_fail_(c->name, "this case names no list of samples");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(list, "\r\n"), list);
    FILE *file = refqcd_file_(path, "r", c->folder, name, "", "", "");
    for (int line = 0; line < count; line++) {
        int x[4], rank;
        if (fscanf(file, "%d %d %d %d %d", x, x + 1, x + 2, x + 3, &rank) != 5)
            refqcd_fail_(path, "it lists too few sites; export the folder again");
        if (c->rank >= 0 && rank != c->rank) continue;
        for (int mu = 0; mu < 4; mu++)
            if (x[mu] < o.origin[mu] || x[mu] >= o.origin[mu] + o.local[mu])
                refqcd_fail_(path, "it gives this rank a site outside its part; export with your rank_order");
        refqcd_read_site_(&o, read_site, x, samples + written, data);
        written += (size_t)o.reals;
    }
    fclose(file);
    refqcd_write_reals_(c, output, "", samples, written);
    free(samples);
}

/* To sum on a device, clear o->blocks doubles, add refqcd_weighted_sum(...) of all reals of all the rank's sites to
 * number refqcd_block_of(...) of them, in any order, and give them to refqcd_write_sums. */
REFQCD_ANYWHERE long long refqcd_block_of(const refqcd_output *o, const int x[4]) {
    long long block = 0;
    for (int mu = 3; mu >= 0; mu--)
        block = block * (o->local[mu] / o->block[mu]) + (x[mu] - o->origin[mu]) / o->block[mu];
    return block;
}

REFQCD_ANYWHERE double refqcd_weight_(refqcd_bits state, int component) {
    const double u = refqcd_uniform(state, (refqcd_bits)component);
    return u < 0 ? u - 1 : u + 1;
}

/* What `count` of the reals at the global site x add to their block. reals[0] is number `first` of the site. */
REFQCD_ANYWHERE double refqcd_weighted_sum(const refqcd_output *o, const int x[4], int first, int count,
                                           const double *reals) {
    double sum = 0;
    for (int n = 0; n < count; n++) sum += refqcd_weight_(o->real_state, first + n) * reals[n];
    return refqcd_weight_(refqcd_site_state(o->site_key, o->extents, x), 0) * sum;
}

static inline void refqcd_write_sums(const refqcd_case *c, const char *output, const refqcd_output *o, double *sums) {
    if (o->blocks) refqcd_write_reals_(c, output, ".sums", sums, (size_t)o->blocks);
}

/* Sum an output on the host, and write the sums. It does nothing if the case has none. */
static inline void refqcd_write_block_sums(const refqcd_case *c, const char *output, const int *origin,
                                           refqcd_site_reader *read_site, void *data) {
    const refqcd_output o = refqcd_output_of(c, output, origin);
    const long long sites = o.blocks ? 1LL * o.local[0] * o.local[1] * o.local[2] * o.local[3] : 0;
    double *sums = refqcd_zeros_(output, (size_t)o.blocks), *reals = refqcd_zeros_(output, (size_t)o.reals);
    for (long long site = 0; site < sites; site++) {
        long long rest = site;
        int x[4];
        for (int mu = 0; mu < 4; rest /= o.local[mu++]) x[mu] = o.origin[mu] + (int)(rest % o.local[mu]);
        refqcd_read_site_(&o, read_site, x, reals, data);
        sums[refqcd_block_of(&o, x)] += refqcd_weighted_sum(&o, x, 0, o.reals, reals);
    }
    refqcd_write_sums(c, output, &o, sums);
    free(reals);
    free(sums);
}

#endif
