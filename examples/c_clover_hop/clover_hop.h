/* A clover hop as a production code has it. It knows nothing of refqcd; docs/tutorial.md checks it as it stands.
 *
 * Sites are stored by parity, and within a parity in blocks of 2^4. Fields are in single precision, in the
 * DeGrand-Rossi basis.
 */
#ifndef CLOVER_HOP_H
#define CLOVER_HOP_H

/* A site's place in memory: all even sites, and then all odd ones. The extents (x, y, z, t) are even. */
int site_index(const int extents[4], const int site[4]);

/* out = x + a A^-1 D psi on the sites of `parity`, or with D's adjoint. x may be NULL.
 *
 * links        [mu][parity][site][2 rows][3][re, im]. They hold the sign of the antiperiodic time boundary.
 * inverse      [parity][site][2 chiralities][36]: the diagonal, then the lower triangle column by column.
 * psi, x, out  [site][spin][colour][rhs][re, im], on one parity.
 */
void clover_hop(const int extents[4], int parity, int dagger, int rhs, float a, const float *links,
                const float *inverse, const float *psi, const float *x, float *out);

#endif
