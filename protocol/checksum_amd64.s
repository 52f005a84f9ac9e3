//go:build !purego

#include "textflag.h"

// FOLD moves 64 bytes one stride on, and adds the data that is there.
#define FOLD(sum, offset) \
	PREFETCHT0 (4096+offset)(SI); \
	VPCLMULQDQ $0x00, Z4, sum, Z5; \
	VPCLMULQDQ $0x11, Z4, sum, sum; \
	VPTERNLOGQ $0x96, offset(SI), Z5, sum

// func fold(state uint32, data *byte, strides int, factors *[2]uint64) uint32
TEXT ·fold(SB), NOSPLIT, $256-36
	MOVL state+0(FP), AX
	MOVQ data+8(FP), SI
	MOVQ strides+16(FP), CX
	MOVQ factors+24(FP), DX
	VBROADCASTI32X4 (DX), Z4
	VMOVD AX, X0
	VPXORQ (SI), Z0, Z0
	VMOVDQU64 64(SI), Z1
	VMOVDQU64 128(SI), Z2
	VMOVDQU64 192(SI), Z3
	DECQ CX

nextStride:
	ADDQ $256, SI
	FOLD(Z0, 0)
	FOLD(Z1, 64)
	FOLD(Z2, 128)
	FOLD(Z3, 192)
	DECQ CX
	JNZ nextStride

	VMOVDQU64 Z0, (SP)
	VMOVDQU64 Z1, 64(SP)
	VMOVDQU64 Z2, 128(SP)
	VMOVDQU64 Z3, 192(SP)
	VZEROUPPER
	XORL AX, AX

nextWord:
	CRC32Q (SP)(CX*8), AX
	INCQ CX
	CMPQ CX, $32
	JB nextWord

	MOVL AX, ret+32(FP)
	RET
