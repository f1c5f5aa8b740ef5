/* verbs_user HOW: fails as programs do that use verbs. Built with -DLIBRARY it is only their library, and with
 * -DPROGRAM only the program that calls that. */
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void use_verbs(const char* how, void (*call_back)(void));

#ifndef PROGRAM
/* Null if there is none. */
static struct ibv_context* open_active_device(void) {
  int count = 0;
  struct ibv_device** devices = ibv_get_device_list(&count);
  for (int index = 0; index < count; index++) {
    struct ibv_context* context = ibv_open_device(devices[index]);
    struct ibv_port_attr port;
    if (context == NULL) continue;
    if (ibv_query_port(context, 1, &port) == 0 && port.state == IBV_PORT_ACTIVE) return context;
    ibv_close_device(context);
  }
  return NULL;
}

/* To a queue pair that does not exist, so that the send ends with error 12. */
static void send_in_vain(struct ibv_pd* domain) {
  struct ibv_cq* completions = ibv_create_cq(domain->context, 4, NULL, NULL, 0);
  struct ibv_qp_init_attr shape = {
      .send_cq = completions, .recv_cq = completions, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
  struct ibv_qp* idle = ibv_create_qp(domain, &shape);
  struct ibv_qp* pair = ibv_create_qp(domain, &shape);
  struct ibv_qp_attr wish = {.qp_state = IBV_QPS_INIT,
                             .port_num = 1,
                             .path_mtu = IBV_MTU_1024,
                             .dest_qp_num = idle->qp_num + 100,
                             .ah_attr = {.is_global = 1, .port_num = 1, .grh = {.sgid_index = 1, .hop_limit = 1}},
                             .timeout = 8,
                             .retry_cnt = 1};
  ibv_query_gid(domain->context, 1, 1, &wish.ah_attr.grh.dgid);
  ibv_modify_qp(pair, &wish, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  wish.qp_state = IBV_QPS_RTR;
  ibv_modify_qp(pair, &wish,
                IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  wish.qp_state = IBV_QPS_RTS;
  ibv_modify_qp(
      pair, &wish,
      IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  struct ibv_send_wr message = {.opcode = IBV_WR_SEND};
  struct ibv_send_wr* refused = NULL;
  if (ibv_post_send(pair, &message, &refused) != 0) exit(1);
  struct ibv_wc completion;
  while (ibv_poll_cq(completions, 1, &completion) == 0) continue;
  printf("error %d on queue pair %u\n", completion.status, pair->qp_num);
  fflush(stdout);
}

void use_verbs(const char* how, void (*call_back)(void)) {
  if (strcmp(how, "calls_back") == 0) call_back();
  struct ibv_pd* domain = ibv_alloc_pd(open_active_device());
  if (strcmp(how, "sends") == 0) send_in_vain(domain);
  enum { size = 1 << 20 };
  if (strcmp(how, "registers") == 0 && ibv_reg_mr(domain, malloc(size), size, 0) != NULL) exit(0);
  abort();
}
#endif

#ifndef LIBRARY
static void give_up(void) { abort(); }

int main(int argc, char** argv) {
  if (argc < 2 || strcmp(argv[1], "crashes") == 0) abort();
  use_verbs(argv[1], give_up);
  return 0;
}
#endif
