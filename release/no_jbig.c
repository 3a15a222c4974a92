/* Stands in for libjbig, which Debian's libtiff links. That library is under the GPL, which would bind all who pass a
   release on, and it serves only scans in black and white. libtiff reports such a file's decoding as failed. */

int jbg_dec_in(void) { return -1; }
const char* jbg_strerror(void) { return "JBIG compression is not supported; save the image with another"; }

void jbg_dec_free(void) {}
void jbg_dec_getimage(void) {}
void jbg_dec_getsize(void) {}
void jbg_dec_init(void) {}
void jbg_enc_free(void) {}
void jbg_enc_init(void) {}
void jbg_enc_out(void) {}
void jbg_newlen(void) {}
