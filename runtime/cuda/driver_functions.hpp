// Every driver function in use, with the API version whose signature it is called by. The version
// picks both the PFN_ type and what cuGetProcAddress returns, so the two cannot disagree.
#pragma once

#define JITNEY_DRIVER_FUNCTIONS(X)                   \
  X(Init, 2000)                                      \
  X(DriverGetVersion, 2020)                          \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
                                                     \
  X(DeviceGet, 2000)                                 \
  X(DeviceGetCount, 2000)                            \
  X(DeviceGetName, 2000)                             \
  X(DeviceGetAttribute, 2000)                        \
  X(DevicePrimaryCtxRetain, 7000)                    \
  X(CtxGetCurrent, 4000)                             \
  X(CtxGetDevice, 2000)                              \
  X(CtxGetId, 12000)                                 \
  X(CtxFromGreenCtx, 12040)                          \
  X(CtxPushCurrent, 4000)                            \
  X(CtxPopCurrent, 4000)                             \
                                                     \
  X(LibraryLoadData, 12000)                          \
  X(LibraryUnload, 12000)                            \
  X(LibraryGetKernel, 12000)                         \
  X(LibraryGetGlobal, 12000)                         \
  X(KernelGetFunction, 12000)                        \
  X(KernelGetAttribute, 12000)                       \
  X(KernelSetAttribute, 12000)                       \
  X(KernelGetParamInfo, 12040)                       \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(OccupancyMaxActiveClusters, 11070)               \
  X(OccupancyMaxPotentialClusterSize, 11070)         \
  X(LaunchKernel, 4000)                              \
  X(LaunchKernelEx, 11060)                           \
                                                     \
  X(MemAlloc, 3020)                                  \
  X(MemFree, 3020)                                   \
  X(MemGetInfo, 3020)                                \
  X(MemHostAlloc, 2020)                              \
  X(MemHostRegister, 6050)                           \
  X(MemHostUnregister, 4000)                         \
  X(MemFreeHost, 2000)                               \
  X(MemcpyAsync, 4000)                               \
  X(MemsetD8Async, 3020)                             \
  X(PointerGetAttributes, 7000)                      \
  X(TensorMapEncodeTiled, 12000)                     \
                                                     \
  X(StreamCreate, 2000)                              \
  X(StreamCreateWithPriority, 5050)                  \
  X(StreamDestroy, 4000)                             \
  X(StreamSynchronize, 2000)                         \
  X(StreamGetCtx, 9020)                              \
  X(StreamGetGreenCtx, 12040)                        \
  X(StreamGetId, 12000)                              \
  X(StreamWaitEvent, 3020)                           \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventRecord, 2000)                               \
  X(EventSynchronize, 2000)                          \
  X(EventElapsedTime, 2000)                          \
                                                     \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(StreamBeginCapture, 10010)                       \
  X(StreamEndCapture, 10000)                         \
  X(StreamIsCapturing, 10000)                        \
  X(GraphClone, 10000)                               \
  X(GraphGetNodes, 10000)                            \
  X(GraphGetRootNodes, 10000)                        \
  X(GraphNodeGetType, 10000)                         \
  X(GraphKernelNodeGetAttribute, 11000)              \
  X(GraphKernelNodeSetAttribute, 11000)              \
  X(GraphAddKernelNode, 12000)                       \
  X(GraphAddDependencies, 12030)                     \
  X(GraphDestroy, 10000)                             \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphExecKernelNodeSetParams, 12000)             \
  X(GraphUpload, 11010)                              \
  X(GraphExecDestroy, 10000)                         \
  X(GraphLaunch, 10000)
